add_library(aggregator STATIC trace.c)
rankskew_product(aggregator)
# Sums of times from a damaged file may overflow, which must stay harmless.
target_compile_options(aggregator PRIVATE -fwrapv)
# libstdc++ is there for its demangler alone.
target_link_libraries(aggregator PUBLIC common_hdf5 PkgConfig::jansson PkgConfig::libdw stdc++ m)

# A new file in one of these directories needs no entry here.
foreach(directory analyse compare merge narrow present read result util)
    file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.c)
    target_sources(aggregator PRIVATE ${sources})
endforeach()

add_subdirectory(page)

file(GLOB commands CONFIGURE_DEPENDS command/*.c)
add_executable(rankskew ${commands})
rankskew_product(rankskew)
target_link_libraries(rankskew PRIVATE page aggregator)
set_target_properties(rankskew PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${RANKSKEW_BIN} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS rankskew DESTINATION bin)
