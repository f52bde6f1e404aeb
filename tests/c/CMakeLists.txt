# One program for each test_*.c, which defines pl_add_tests(); the other files are their support.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(plait_test_support STATIC ${support})
target_include_directories(plait_test_support PUBLIC .)
target_compile_definitions(plait_test_support PUBLIC PLAIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(plait_test_support PUBLIC plait_static plait_internal PkgConfig::CHECK)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE plait_test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Shows the axis rules to tests/python/test_axis_rules.py.
add_executable(print_tracks print_tracks.c)
target_link_libraries(print_tracks PRIVATE plait_static plait_internal)
