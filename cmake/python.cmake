# The Python package. It is staged in python/ of the build folder, ready for PYTHONPATH.
set(package ${PROJECT_BINARY_DIR}/python/plait)

file(GLOB sources CONFIGURE_DEPENDS python/extension/*.c)
Python_add_library(plait_python MODULE ${sources})
target_compile_definitions(plait_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(plait_python PRIVATE plait_static)
target_link_options(plait_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
set_target_properties(plait_python PROPERTIES OUTPUT_NAME _core SUFFIX .abi3.so
                                              LIBRARY_OUTPUT_DIRECTORY ${package})

file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ../../../bin/plait ${package}/bin/plait SYMBOLIC)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/plait
     python/plait/*.py python/plait/*.pyi python/plait/py.typed)
foreach(module ${modules})
  get_filename_component(folder ${package}/${module} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/plait/${module} ${package}/${module} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS plait_python DESTINATION plait COMPONENT python)
  install(TARGETS plait_cli DESTINATION plait/bin COMPONENT python)
endif()
