rankskew_mpi_program(caller.c openmpi mpich)
rankskew_mpi_program(habits.c mpich)

add_executable(habits_asan habits.c)
target_compile_definitions(habits_asan PRIVATE _GNU_SOURCE WITHOUT_MPI)
target_include_directories(habits_asan PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(habits_asan PRIVATE -fsanitize=address)
target_link_libraries(habits_asan PRIVATE -fsanitize=address Threads::Threads ${CMAKE_DL_LIBS})

foreach(preload mortal scattered unmappable)
    add_library(${preload} MODULE ${preload}.c)
    target_compile_definitions(${preload} PRIVATE _GNU_SOURCE)
endforeach()

rankskew_mpi_program(excess.c openmpi)
if(TARGET excess.openmpi)
    rankskew_includes(excess.openmpi)
endif()
add_library(blank MODULE blank.c)
