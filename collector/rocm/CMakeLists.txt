# The HSA back end needs ROCm's headers to build, and none of its libraries.
find_path(HSA_INCLUDE_DIR hsa/hsa_ext_amd.h HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES include)
if(NOT HSA_INCLUDE_DIR)
    message(STATUS "No HSA headers: AMD GPUs will not be traced")
    return()
endif()

add_library(rocm OBJECT
    codeobjects.c copies.c copyforms.c descriptor.c devices.c envlist.c flight.c handlemap.c
    kernels.c memory.c monitor.c packets.c queues.c select.c signals.c table.c tool.c waits.c)
rankskew_product(rocm)
target_include_directories(rocm SYSTEM PRIVATE ${HSA_INCLUDE_DIR})
target_link_libraries(preload PRIVATE rocm)

add_subdirectory(probe)
