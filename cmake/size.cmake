# How far each part of the library is optimised, and what else keeps a Release build small.
include(CheckCCompilerFlag)
include(CheckCSourceCompiles)

set(plait_gcc_release $<AND:$<CONFIG:Release>,$<C_COMPILER_ID:GNU>>)

# For all of the library's own objects. Unwind tables would be a tenth of it; with -g a debugger
# still gets .debug_frame. Loops stay aligned.
add_library(plait_small_code INTERFACE)
target_compile_options(plait_small_code INTERFACE
  "$<$<CONFIG:Release>:-fno-asynchronous-unwind-tables;-fno-unwind-tables>"
  "$<$<CONFIG:Release>:-ffunction-sections;-fdata-sections>"
  "$<${plait_gcc_release}:-falign-functions=1;-falign-jumps=1>")

# For whatever is linked from those. Packed relocations need glibc 2.36, at run time too.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_link_options($<$<CONFIG:Release>:LINKER:--gc-sections>)
  set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:--fatal-warnings,-z,pack-relative-relocs)
  check_c_source_compiles("#include <features.h>
                           int main(void) { _Static_assert(__GLIBC_PREREQ(2, 36), \"\"); }"
                          PLAIT_PACK_RELOCATIONS)
  unset(CMAKE_REQUIRED_LINK_OPTIONS)
endif()
if(PLAIT_PACK_RELOCATIONS)
  add_link_options($<$<CONFIG:Release>:LINKER:-z,pack-relative-relocs>)
endif()

# For inner loops: -O3, less those of its passes that only make more copies of them.
set(copying -fno-split-paths -fno-split-loops -fno-version-loops-for-strides -fno-tree-partial-pre
            -fno-predictive-commoning --param=vect-epilogues-nomask=0)
set(plait_fast_code $<$<CONFIG:Release,RelWithDebInfo>:-O3> "$<${plait_gcc_release}:${copying}>")

# Compiles the given sources for size, each as far as its work allows.
function(plait_shrink_sources)
  # Away from the inner loops, only functions that are tiny or marked `inline` are copied.
  set(outer ${ARGN})
  list(FILTER outer EXCLUDE REGEX "/src/(base|kernels)/[a-z_/]+\\.c$")
  set_property(SOURCE ${outer} APPEND PROPERTY COMPILE_OPTIONS
               "$<${plait_gcc_release}:-fno-inline-functions;-freorder-blocks-algorithm=simple>")

  # These read or rewrite a graph once, or leave their loops to others.
  set(cold_paths
      "(api|generate|passes|tools|viewer|train|io/onnx)/"
      "io/(file|sniff|tensor_file|pictures/settings|values/(common|npy|npz|safetensors))\\.c"
      "ops/(attention|contrib|control/gradient|older)/"
      "ops/[a-z]+/([a-z_]*(expand|formulas|types|vjp)|bounds|composites|dialects|gradients)\\.c"
      "ops/core/(axes|axis_rules|contents|describe|emit|extremes|formula|ranks|typing)\\.c"
      "ops/math/(activation|floats|logic|loss|optimizer|ranges|recurrence|signal_windows)\\.c"
      "ops/(linalg/einsum|math/(standardize|symbolic|unary)|text/re2_syntax)\\.c"
      "runtime/(adapters|plan|report|schedule)\\.c"
      "shape/(branch|parse|peak|print|restate|span|untangle|witness)\\.c")
  set(hot_names features group_query_heads read_tensor sample session trainer update value)
  foreach(path ${cold_paths})
    set(matches ${ARGN})
    list(FILTER matches INCLUDE REGEX "/src/${path}")
    list(APPEND cold ${matches})
  endforeach()
  list(JOIN hot_names "|" hot_names)
  list(FILTER cold EXCLUDE REGEX "/(${hot_names})\\.c$")
  check_c_compiler_flag(-Oz PLAIT_HAS_OZ)
  set_property(SOURCE ${cold} APPEND PROPERTY COMPILE_OPTIONS
               $<$<CONFIG:Release>:$<IF:$<BOOL:${PLAIT_HAS_OZ}>,-Oz,-Os>>)
endfunction()

# The kernels on bytes say which of their loops to unroll, and -O3 would only copy the others.
file(GLOB byte_kernels CONFIGURE_DEPENDS src/kernels/vector/int8*.c)
set(level $<IF:$<STREQUAL:$<TARGET_PROPERTY:NAME>,plait_portable>,-Os,-O2>)
set_property(SOURCE ${byte_kernels} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:${level}>)
