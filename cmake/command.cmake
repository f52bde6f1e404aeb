# The command. It holds its own copy of the library, so that it runs from any prefix.
file(GLOB sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(plait_cli ${sources})
target_include_directories(plait_cli PRIVATE src)
target_link_libraries(plait_cli PRIVATE plait_static PkgConfig::COMMAND_JANSSON m)
set_target_properties(plait_cli PROPERTIES OUTPUT_NAME plait
                                           RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
