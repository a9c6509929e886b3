# What an installation holds besides the programs: the header, the means to find it, and the manual.
# The directories are fixed (lib, never lib64), because the parts find each other by them. Nothing
# here names the prefix, so an installation can be moved.
include(CMakePackageConfigHelpers)

install(DIRECTORY include/rankskew DESTINATION include)
install(FILES README.md LICENSE DESTINATION share/doc/rankskew)
install(DIRECTORY docs examples DESTINATION share/doc/rankskew PATTERN __pycache__ EXCLUDE)

add_library(header INTERFACE)
set_target_properties(header PROPERTIES EXPORT_NAME rankskew)
target_include_directories(header INTERFACE $<INSTALL_INTERFACE:include>)
target_link_libraries(header INTERFACE ${CMAKE_DL_LIBS})
install(TARGETS header EXPORT rankskewTargets)

set(package_directory lib/cmake/rankskew)
install(EXPORT rankskewTargets NAMESPACE rankskew:: DESTINATION ${package_directory})
configure_package_config_file(cmake/rankskewConfig.cmake.in package/rankskewConfig.cmake
    INSTALL_DESTINATION ${package_directory})
write_basic_package_version_file(package/rankskewConfigVersion.cmake
    COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/rankskewConfig.cmake
              ${PROJECT_BINARY_DIR}/package/rankskewConfigVersion.cmake
        DESTINATION ${package_directory})

configure_file(cmake/rankskew.pc.in package/rankskew.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/rankskew.pc DESTINATION lib/pkgconfig)
