# The GPU back end. It links with nothing: the vendors' libraries are opened at run time.
if(NOT PLAIT_CORE_ONLY)
  target_compile_definitions(plait_internal INTERFACE PL_WITH_LIBRARIES)
  target_link_libraries(plait_internal INTERFACE ${CMAKE_DL_LIBS})
endif()

if(PLAIT_WITH_OPENCL AND OPENCL_HEADERS AND NOT PLAIT_CORE_ONLY)
  set_property(SOURCE src/device/opencl.c APPEND PROPERTY COMPILE_DEFINITIONS PL_WITH_OPENCL)
  set_property(SOURCE src/device/opencl.c APPEND PROPERTY INCLUDE_DIRECTORIES ${OPENCL_HEADERS})
endif()

# The text that devices compile, without its comments and indentation.
function(plait_embed_kernels)
  file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/device/kernels/*)
  foreach(path ${kernels} base/halves.inc kernels/integer_helpers.inc kernels/real_helpers.inc
               base/split_mix.inc kernels/step_factors.inc kernels/step_rules.inc)
    plait_read_files(text ${PROJECT_SOURCE_DIR}/src ${path})
    string(REGEX REPLACE "/\\*([^*]|\\*+[^*/])*\\*+/" "" text "${text}")
    string(REGEX REPLACE "\n[ \n]+" "\n" text "${text}")
    get_filename_component(name ${path} NAME_WE)
    plait_embed(${name}_text "${text}")
  endforeach()
endfunction()

plait_embed_kernels()
