rankskew_mpi_program(callcost.c openmpi)
rankskew_mpi_program(calltail.c openmpi)
rankskew_mpi_program(callthreads.c openmpi)

add_executable(usage usage.c)
rankskew_includes(usage)
