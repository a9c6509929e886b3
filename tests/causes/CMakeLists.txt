rankskew_mpi_program(staged.c openmpi)
rankskew_mpi_program(hanging.c openmpi)
# The tests look for these programs' functions and lines in the report.
set_source_files_properties(staged.c hanging.c PROPERTIES COMPILE_OPTIONS "-g;-O0")
