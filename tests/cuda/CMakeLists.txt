# The tests of the CUDA driver, which need the toolkit's headers and NVRTC, but no GPU.
find_path(CUDA_HEADERS cublas_v2.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
          PATH_SUFFIXES include)
find_program(MOCK_COMPILER NAMES g++ c++)
if(CUDA_HEADERS)
  file(STRINGS ${CUDA_HEADERS}/cuda.h version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${version}")
endif()
if(NOT CUDA_HEADERS OR version LESS 13000 OR NOT MOCK_COMPILER OR PLAIT_CORE_ONLY
   OR CMAKE_CROSSCOMPILING)
  message(STATUS "Building without the tests of CUDA, which need the toolkit of CUDA 13 or later")
  return()
endif()

# With mock/ in LD_LIBRARY_PATH, any program runs on the mock. Its fibers would confuse a sanitizer.
file(GLOB sources CONFIGURE_DEPENDS mock/*.c)
set(mock ${CMAKE_CURRENT_BINARY_DIR}/mock)
add_library(mock_cuda SHARED ${sources})
set_target_properties(mock_cuda PROPERTIES C_VISIBILITY_PRESET default
                                           LIBRARY_OUTPUT_DIRECTORY ${mock})
target_include_directories(mock_cuda SYSTEM PUBLIC ${CUDA_HEADERS})
target_compile_definitions(mock_cuda PRIVATE MOCK_COMPILER="${MOCK_COMPILER}"
                           MOCK_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/mock"
                           MOCK_OBJECT_DIR="${CMAKE_CURRENT_BINARY_DIR}/kernels")
target_compile_options(mock_cuda PRIVATE -fno-sanitize=all -fcf-protection=none)
target_link_options(mock_cuda PRIVATE -fno-sanitize=all LINKER:-Bsymbolic)
target_link_libraries(mock_cuda PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
file(MAKE_DIRECTORY ${mock})
foreach(name libcuda.so.1 libnvrtc.so.13 libcublas.so.13)
  file(CREATE_LINK libmock_cuda.so ${mock}/${name} SYMBOLIC)
endforeach()

foreach(name test_cuda_api test_cuda_driver)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE plait_test_support mock_cuda)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# These serve tests/python/test_cuda_kernels.py.
foreach(name map_everything report_kernels)
  add_executable(${name} ${name}.c)
  target_include_directories(${name} SYSTEM PRIVATE ${CUDA_HEADERS})
  target_link_libraries(${name} PRIVATE plait_static plait_internal)
endforeach()
