# The table that ends a run of cmake: which parts will be built, and how to get the others.

# rankskew_summary(PART ON|OFF DETAIL) adds a row, from any directory. With ON, the detail says what
# was found; with OFF, what to install or set.
function(rankskew_summary part state detail)
    set(word "no ")
    if(state)
        set(word "yes")
    endif()
    string(LENGTH "${part}" length)
    math(EXPR gap "27 - ${length}")
    if(gap LESS 1)
        set(gap 1)
    endif()
    string(REPEAT " " ${gap} padding)
    set_property(GLOBAL APPEND_STRING PROPERTY RANKSKEW_SUMMARY "\n     ${word}  ${part}${padding}${detail}")
endfunction()

function(rankskew_print_summary)
    get_property(rows GLOBAL PROPERTY RANKSKEW_SUMMARY)
    message(STATUS "rankskew ${PROJECT_VERSION}: ${CMAKE_BUILD_TYPE}, by ${CMAKE_C_COMPILER_ID} "
                   "${CMAKE_C_COMPILER_VERSION}, for ${CMAKE_INSTALL_PREFIX}${rows}")
endfunction()
