# The libraries that rankskew needs. MPI is not among them: it is bound at run time.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# On Debian, plain "hdf5" turns into the parallel build once that is installed.
pkg_search_module(hdf5 IMPORTED_TARGET GLOBAL hdf5-serial>=1.10.3 hdf5>=1.10.3)
if(hdf5_FOUND)
    add_library(rankskew::hdf5 ALIAS PkgConfig::hdf5)
    rankskew_summary("HDF5" ON "${hdf5_VERSION} in ${hdf5_PREFIX}")
else()
    find_package(HDF5 1.10.3 REQUIRED COMPONENTS C)
    add_library(rankskew::hdf5 INTERFACE IMPORTED GLOBAL)
    target_link_libraries(rankskew::hdf5 INTERFACE ${HDF5_C_LIBRARIES})
    target_include_directories(rankskew::hdf5 INTERFACE ${HDF5_C_INCLUDE_DIRS})
    list(GET HDF5_C_LIBRARIES 0 library)
    rankskew_summary("HDF5" ON "${HDF5_VERSION}, ${library}")
endif()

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
