# The plugin needs the toolkit's headers to build, and links none of its libraries.
set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
find_program(CUDA_NVCC nvcc HINTS ${cuda_roots} PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES bin)
if(CUDA_NVCC)
    get_filename_component(root ${CUDA_NVCC}/../.. ABSOLUTE)
    list(APPEND cuda_roots ${root})
endif()
list(APPEND cuda_roots /usr/local/cuda /opt/cuda)
set(target targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include ${target}/include)
find_path(CUPTI_INCLUDE_DIR cupti.h HINTS ${cuda_roots}
          PATH_SUFFIXES include extras/CUPTI/include ${target}/include)
find_library(CUPTI_LIBRARY NAMES cupti libcupti.so.13 libcupti.so.12 NAMES_PER_DIR HINTS ${cuda_roots}
             PATH_SUFFIXES lib64 lib extras/CUPTI/lib64 ${target}/lib)
option(RANKSKEW_CUDA "Trace NVIDIA GPUs, if the CUDA toolkit is found" ON)
if(NOT RANKSKEW_CUDA OR NOT CUDA_INCLUDE_DIR OR NOT CUPTI_INCLUDE_DIR OR NOT CUPTI_LIBRARY)
    rankskew_summary("NVIDIA GPUs" OFF "needs CUDA with CUPTI (set CUDA_HOME), and RANKSKEW_CUDA=ON")
    return()
endif()

# A toolkit that we cannot use must not keep the rest of rankskew from being built.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
try_compile(toolkit_is_usable ${CMAKE_CURRENT_BINARY_DIR}/trial
    SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/activities.c ${CMAKE_CURRENT_SOURCE_DIR}/nvtx.c
    COMPILE_DEFINITIONS -D_GNU_SOURCE
    CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR};${CUPTI_INCLUDE_DIR};${CUDA_INCLUDE_DIR};${XXHASH_INCLUDE_DIR}"
    OUTPUT_VARIABLE trial_output)
if(NOT toolkit_is_usable)
    string(REGEX MATCH "error[^\n]*" first_error "${trial_output}")
    rankskew_summary("NVIDIA GPUs" OFF "${CUPTI_INCLUDE_DIR} cannot be used: ${first_error}")
    return()
endif()
rankskew_summary("NVIDIA GPUs" ON "${CUPTI_LIBRARY}")

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})

# The part that is in librankskew.so.
add_library(cuda_hooks OBJECT inject.c loaded.c rivals.c)
rankskew_product(cuda_hooks)
target_link_libraries(preload PRIVATE cuda_hooks)

add_library(cuda_plugin MODULE activities.c allocations.c calls.c client.c cubin.c flushing.c gpus.c
    launches.c library.c loaded.c modules.c nvtx.c texts.c)
rankskew_product(cuda_plugin)
get_filename_component(cupti_directory ${CUPTI_LIBRARY} DIRECTORY)
target_compile_definitions(cuda_plugin PRIVATE CUPTI_DIRECTORY="${cupti_directory}")
target_link_libraries(cuda_plugin PRIVATE preload journal cuda_headers ${CMAKE_DL_LIBS})
# nodelete: our thread and exit handler must outlast a dlclose.
target_link_options(cuda_plugin PRIVATE LINKER:-z,nodelete)
set_target_properties(cuda_plugin PROPERTIES OUTPUT_NAME rankskew-cuda
    LIBRARY_OUTPUT_DIRECTORY ${RANKSKEW_LIB} INSTALL_RPATH $ORIGIN)
install(TARGETS cuda_plugin DESTINATION lib)

rankskew_gpu_probe(rankskew-cuda-probe probe.c)
target_link_libraries(rankskew-cuda-probe PRIVATE cuda_headers)
