rankskew_gpu_probe(rankskew-gpu-probe probe.c runtime.c work.c)
target_include_directories(rankskew-gpu-probe SYSTEM PRIVATE ${HSA_INCLUDE_DIR})

# The probe's kernel is compiled for every target from gfx9 on that the compiler knows. ROCm's own
# compiler comes first, because it knows all the GPUs that its runtime does.
find_program(AMDGPU_CLANG NAMES clang PATHS $ENV{ROCM_PATH}/llvm ${HSA_INCLUDE_DIR}/../llvm
             PATH_SUFFIXES bin NO_DEFAULT_PATH)
find_program(AMDGPU_CLANG NAMES clang-21 clang-20 clang-19 clang-18 clang-17 clang-16 clang-15 clang)
set(AMDGPU_FLAGS -x cl -cl-std=CL2.0 --target=amdgcn-amd-amdhsa -nogpulib -O2 CACHE INTERNAL "")
set(source ${CMAKE_CURRENT_SOURCE_DIR}/empty.cl)
set(directory ${PROJECT_BINARY_DIR}/share/rankskew/probe)

execute_process(COMMAND ${AMDGPU_CLANG} ${AMDGPU_FLAGS} -mcpu=gfx90a ${source} -o trial.hsaco
    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} RESULT_VARIABLE failure OUTPUT_QUIET ERROR_QUIET)
set(AMDGPU_CLANG_FAILS "${failure}" CACHE INTERNAL "")
if(NOT failure EQUAL 0)
    rankskew_summary("Kernels for doctor --gpu" OFF "it will only copy; install clang and lld")
    return()
endif()
rankskew_summary("Kernels for doctor --gpu" ON "by ${AMDGPU_CLANG}")

execute_process(COMMAND ${AMDGPU_CLANG} --target=amdgcn-amd-amdhsa -nogpulib --print-supported-cpus
    OUTPUT_VARIABLE listing ERROR_VARIABLE listing)
string(REGEX MATCHALL "gfx(9|1[0-9])[0-9][0-9a-f]" targets "${listing}")
list(REMOVE_DUPLICATES targets)
file(MAKE_DIRECTORY ${directory})
foreach(target IN LISTS targets)
    add_custom_command(OUTPUT ${directory}/${target}.hsaco DEPENDS ${source} VERBATIM
        COMMAND ${AMDGPU_CLANG} ${AMDGPU_FLAGS} -mcpu=${target} ${source}
                -o ${directory}/${target}.hsaco)
    list(APPEND code_objects ${directory}/${target}.hsaco)
endforeach()
add_custom_target(probe_kernels DEPENDS ${code_objects})
add_dependencies(rankskew-gpu-probe probe_kernels)
install(FILES ${code_objects} DESTINATION share/rankskew/probe)
