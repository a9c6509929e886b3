# rankskew_gpu_probe(NAME SOURCE...) builds and installs a vendor's probe.
function(rankskew_gpu_probe name)
    add_executable(${name} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/main.c ${ARGN})
    rankskew_product(${name})
    target_link_libraries(${name} PRIVATE common ${CMAKE_DL_LIBS})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${RANKSKEW_LIBEXEC})
    install(TARGETS ${name} DESTINATION libexec)
endfunction()
