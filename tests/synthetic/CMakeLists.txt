add_executable(synthesise main.c output.c scenery.c simulate.c)
rankskew_product(synthesise)
target_link_libraries(synthesise PRIVATE drain m ${CMAKE_DL_LIBS})
set_source_files_properties(scenery.c PROPERTIES COMPILE_OPTIONS "-g;-O0")
