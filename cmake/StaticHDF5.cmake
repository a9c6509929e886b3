# rankskew::hdf5_linked is HDF5's archive where that links, and else rankskew::hdf5. A distribution's
# shared HDF5 brings over 30 libraries for its S3 driver, which each rank would load twice: for
# `rankskew run` and for the writer.
option(RANKSKEW_STATIC_HDF5 "Link HDF5 into the programs, where its archive is installed" ON)

# Sets RESULT to the archive beside the shared library and all that it needs, or to nothing.
function(rankskew_find_static_hdf5 result)
    set(${result} "" PARENT_SCOPE)
    set(shared ${hdf5_libraries})
    list(FILTER shared INCLUDE REGEX "hdf5[^/]*\\.so$")
    list(TRANSFORM shared REPLACE "\\.so$" ".a")
    list(POP_FRONT shared archive)
    if(NOT RANKSKEW_STATIC_HDF5 OR NOT EXISTS "${archive}")
        return()
    endif()
    find_library(RANKSKEW_ZLIB z)
    find_library(RANKSKEW_SZIP sz)
    set(libraries ${archive} ${RANKSKEW_ZLIB} ${RANKSKEW_SZIP} Threads::Threads ${CMAKE_DL_LIBS} m)
    list(FILTER libraries EXCLUDE REGEX "-NOTFOUND$")
    set(source ${PROJECT_BINARY_DIR}/CMakeFiles/static_hdf5.c)
    file(WRITE ${source} "int H5open(void);\nint main(void) { return H5open(); }\n")
    try_compile(RANKSKEW_HDF5_ARCHIVE_LINKS ${PROJECT_BINARY_DIR} ${source}
                LINK_LIBRARIES ${libraries})
    if(RANKSKEW_HDF5_ARCHIVE_LINKS)
        set(${result} ${libraries} PARENT_SCOPE)
    endif()
endfunction()

rankskew_find_static_hdf5(static_libraries)
add_library(rankskew::hdf5_linked INTERFACE IMPORTED GLOBAL)
if(static_libraries)
    target_link_libraries(rankskew::hdf5_linked INTERFACE ${static_libraries})
    target_include_directories(rankskew::hdf5_linked INTERFACE ${hdf5_includes})
    list(GET static_libraries 0 archive)
    rankskew_summary("Static HDF5" ON "${archive}")
else()
    target_link_libraries(rankskew::hdf5_linked INTERFACE rankskew::hdf5)
    rankskew_summary("Static HDF5" OFF "each rank takes more memory; needs libhdf5.a")
endif()
