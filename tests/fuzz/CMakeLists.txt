# The libFuzzer targets. scripts/fuzz runs them, and tests/c/test_fuzz_findings.c replays their finds.
add_executable(fuzz_model fuzz_model.c mutator.c ../c/support/exercise.c)
add_executable(fuzz_file fuzz_file.c ../c/support/exercise.c)
add_executable(fuzz_value fuzz_value.c ../c/support/exercise.c)
foreach(target fuzz_model fuzz_file fuzz_value)
  target_include_directories(${target} PRIVATE ../c)
  target_link_libraries(${target} PRIVATE plait_static plait_internal)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
endforeach()

# Fully instrumented and optimised, the unrolled vector kernels take minutes each to compile. They
# hold few decisions for a fuzzer to explore, so only their memory accesses are watched.
foreach(isa portable avx2 avx512 neon)
  if(TARGET plait_${isa})
    target_compile_options(plait_${isa} PRIVATE -O0 -fno-sanitize=undefined,fuzzer-no-link)
  endif()
endforeach()
