# The libraries that rankskew needs. MPI is not among them: it is bound at run time.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

include(SerialHDF5)

pkg_search_module(deflate REQUIRED IMPORTED_TARGET libdeflate zlib)
if(deflate_MODULE_NAME STREQUAL "libdeflate")
    rankskew_summary("Fast compression" ON "libdeflate ${deflate_VERSION}")
else()
    rankskew_summary("Fast compression" OFF "zlib is used; install libdeflate")
endif()
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)

# Only the header is used, inline, so that the preloaded library links nothing but libc.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
