# Defines rankskew::hdf5, from the lists hdf5_libraries and hdf5_includes. HDF5_ROOT comes first,
# then pkg-config, then CMake's own search.
add_library(rankskew::hdf5 INTERFACE IMPORTED GLOBAL)
if(NOT HDF5_ROOT)
    set(HDF5_ROOT "$ENV{HDF5_ROOT}" CACHE PATH "The prefix of the serial HDF5 to use" FORCE)
endif()

if(HDF5_ROOT)
    # Not through h5cc, which calls the compiler that built HDF5, and that need not be here.
    unset(HDF5_ROOT_LIBRARY CACHE)
    find_library(HDF5_ROOT_LIBRARY hdf5 PATHS ${HDF5_ROOT} PATH_SUFFIXES lib lib64 NO_DEFAULT_PATH)
    if(NOT HDF5_ROOT_LIBRARY OR NOT EXISTS ${HDF5_ROOT}/include/hdf5.h)
        message(FATAL_ERROR "HDF5_ROOT is ${HDF5_ROOT}, which lacks lib/libhdf5 or include/hdf5.h")
    endif()
    set(hdf5_libraries ${HDF5_ROOT_LIBRARY})
    set(hdf5_includes ${HDF5_ROOT}/include)
else()
    # On Debian, plain "hdf5" turns into the parallel build once that is installed.
    pkg_search_module(hdf5 hdf5-serial hdf5)
    if(hdf5_FOUND)
        set(hdf5_libraries ${hdf5_LINK_LIBRARIES})
        set(hdf5_includes ${hdf5_INCLUDE_DIRS})
    else()
        find_package(HDF5 COMPONENTS C)
        if(NOT HDF5_FOUND)
            message(FATAL_ERROR "rankskew needs serial HDF5: install it, or set HDF5_ROOT")
        endif()
        set(hdf5_libraries ${HDF5_C_LIBRARIES})
        set(hdf5_includes ${HDF5_C_INCLUDE_DIRS})
    endif()
endif()
target_link_libraries(rankskew::hdf5 INTERFACE ${hdf5_libraries})
target_include_directories(rankskew::hdf5 INTERFACE ${hdf5_includes})

unset(HDF5_SETTINGS_DIR CACHE)
find_path(HDF5_SETTINGS_DIR H5pubconf.h HINTS ${hdf5_includes} REQUIRED)
# Fedora's H5pubconf.h only includes the one for the word size.
file(GLOB hdf5_headers ${HDF5_SETTINGS_DIR}/H5pubconf*.h)
set(hdf5_settings "")
foreach(header IN LISTS hdf5_headers)
    file(STRINGS ${header} lines REGEX "^#define H5_(VERSION|HAVE_PARALLEL) ")
    string(APPEND hdf5_settings "${lines}")
endforeach()
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" hdf5_release "${hdf5_settings}")

if(hdf5_settings MATCHES "H5_HAVE_PARALLEL")
    message(FATAL_ERROR "The HDF5 in ${HDF5_SETTINGS_DIR} is a parallel build, which would tie "
                        "rankskew to one MPI. Set HDF5_ROOT to a serial one; the programs that you "
                        "profile may use any.")
elseif(hdf5_release AND hdf5_release VERSION_LESS 1.10.3)
    message(FATAL_ERROR "The HDF5 in ${HDF5_SETTINGS_DIR} is ${hdf5_release}, and rankskew needs "
                        "1.10.3 or later. Set HDF5_ROOT to another.")
endif()
rankskew_summary("HDF5" ON "${hdf5_release}, headers in ${HDF5_SETTINGS_DIR}")
