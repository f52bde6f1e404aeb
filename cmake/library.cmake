# The library: compiled once as objects, then linked both statically and shared.
find_package(Threads REQUIRED)

# What the library's own sources, and the tests that reach inside it, compile and link with.
add_library(plait_internal INTERFACE)
target_include_directories(plait_internal INTERFACE include src)
target_link_libraries(plait_internal INTERFACE Threads::Threads m)
foreach(feature ${plait_features})
  target_link_libraries(plait_internal INTERFACE PkgConfig::${feature})
  target_compile_definitions(plait_internal INTERFACE PL_WITH_${feature})
endforeach()

file(GLOB_RECURSE plait_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER plait_sources EXCLUDE REGEX "/src/(cli|kernels/(vector|portable|avx2|avx512|neon))/")
add_library(plait_objects OBJECT ${plait_sources})
target_link_libraries(plait_objects PRIVATE plait_internal plait_small_code)
set_source_files_properties(src/api/base.c PROPERTIES COMPILE_DEFINITIONS
                                                      PL_VERSION="${PROJECT_VERSION}")
# These loops are left for the compiler to vectorise.
set_source_files_properties(src/base/convert.c PROPERTIES COMPILE_OPTIONS "${plait_fast_code}")
plait_shrink_sources(${plait_sources})
set(plait_all_objects $<TARGET_OBJECTS:plait_objects>)

# Compiles the vector kernels, and any of its own, for one instruction set with the given flags.
function(plait_add_kernels isa)
  file(GLOB sources CONFIGURE_DEPENDS src/kernels/vector/*.c src/kernels/${isa}/*.c)
  add_library(plait_${isa} OBJECT ${sources})
  target_link_libraries(plait_${isa} PRIVATE plait_internal plait_small_code)
  target_include_directories(plait_${isa} PRIVATE src/kernels/${isa})
  target_compile_options(plait_${isa} PRIVATE ${plait_fast_code} ${ARGN})
  set(plait_all_objects ${plait_all_objects} $<TARGET_OBJECTS:plait_${isa}> PARENT_SCOPE)
endfunction()

plait_add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  plait_add_kernels(avx2 -mavx2 -mfma -mf16c -mprfchw)
  plait_add_kernels(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c -mprfchw)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  plait_add_kernels(neon)
endif()

add_library(plait_static STATIC ${plait_all_objects})
add_library(plait_shared SHARED ${plait_all_objects})
foreach(library plait_static plait_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME plait)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:plait_internal>)
endforeach()
set_target_properties(plait_shared PROPERTIES VERSION ${PROJECT_VERSION}
                                              SOVERSION ${PROJECT_VERSION_MAJOR})
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_link_options(plait_shared PRIVATE
                      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()
