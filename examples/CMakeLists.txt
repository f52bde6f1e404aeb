# Each example is one file, built as bin/example-NAME.
file(GLOB examples CONFIGURE_DEPENDS *.c)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example-${name} ${source})
  target_link_libraries(example-${name} PRIVATE plait_shared m)
  set_target_properties(example-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                   ${PROJECT_BINARY_DIR}/bin)
endforeach()
