# The programs of tests/jobs/test_counters.py and test_profile.py.
add_executable(counters-puppet puppet.c)
target_link_libraries(counters-puppet PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_executable(counters-forbid forbid.c)

# Alike in size, so that the loader puts one where the other was.
add_library(counters-plugin MODULE plugin.c)
target_link_options(counters-plugin PRIVATE LINKER:--build-id)
add_library(counters-anonymous MODULE plugin.c)
target_link_options(counters-anonymous PRIVATE LINKER:--build-id=none)

foreach(target counters-forbid counters-puppet counters-plugin counters-anonymous)
    rankskew_includes(${target})
endforeach()
