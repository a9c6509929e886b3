# The simulated GPU driver; see simgpu.h.
set(SIMGPU_ROCM7_INCLUDE_DIRS "" CACHE STRING
    "Directories with ROCm 7's hsa/ and hsakmt/ and libdrm's headers, to build libdtif.so for ROCr 7")

function(simgpu_library target directory)
    add_library(${target} SHARED
        clock.c compute.c event.c fixed.c memory.c queue.c rocm7.c sdma.c settings.c topology.c)
    rankskew_includes(${target})
    target_compile_options(${target} PRIVATE -fno-strict-aliasing -Wall -Wextra
        $<$<BOOL:${RANKSKEW_WERROR}>:-Werror>)
    target_link_libraries(${target} PRIVATE Threads::Threads)
    target_link_options(${target} PRIVATE
        LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    set_target_properties(${target} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/${directory})
endfunction()

find_path(SIMGPU_THUNK_INCLUDE_DIR hsakmt.h)
find_path(SIMGPU_HSA_INCLUDE_DIR hsa/amd_hsa_signal.h)
if(SIMGPU_THUNK_INCLUDE_DIR AND SIMGPU_HSA_INCLUDE_DIR)
    simgpu_library(simgpu simgpu)
    target_include_directories(simgpu SYSTEM PRIVATE
        ${SIMGPU_THUNK_INCLUDE_DIR} ${SIMGPU_HSA_INCLUDE_DIR})
    set_target_properties(simgpu PROPERTIES OUTPUT_NAME hsakmt SOVERSION 1)
endif()

if(SIMGPU_ROCM7_INCLUDE_DIRS)
    simgpu_library(simgpu7 simgpu7)
    target_compile_definitions(simgpu7 PRIVATE SIMGPU_ROCM7)
    target_include_directories(simgpu7 SYSTEM PRIVATE ${SIMGPU_ROCM7_INCLUDE_DIRS})
    set_target_properties(simgpu7 PROPERTIES OUTPUT_NAME dtif)
endif()
