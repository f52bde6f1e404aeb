# Finds all that the build needs, the compiler included, before it reports any of it as missing.
include(CheckLanguage)
include(cmake/missing.cmake)

# enable_language() would stop at once, so a separate run of CMake tries the compiler first.
function(plait_try_compiler out_works)
  if(NOT DEFINED CMAKE_C_COMPILER)
    check_language(C)
    set(compiler ${CMAKE_C_COMPILER})
    # The answer would outlast installing a compiler, and drop any arguments in $CC.
    unset(CMAKE_C_COMPILER CACHE)
  endif()
  if(compiler OR CMAKE_C_COMPILER)
    set(${out_works} TRUE PARENT_SCOPE)
  endif()
endfunction()

# protoc alone cannot write C. It needs protobuf-c's plugin.
function(plait_find_protoc)
  find_program(PLAIT_PROTOC protoc-c)
  find_program(PLAIT_PROTOC_PLUGIN protoc-gen-c)
  if(PLAIT_PROTOC_PLUGIN)
    find_program(PLAIT_PROTOC protoc)
  endif()
  if(NOT PLAIT_PROTOC)
    plait_note_missing("protoc-c" protobuf-c-compiler protobuf-c-compiler)
  endif()
endfunction()

# Makes the target PkgConfig::NAME, or notes the library as missing, with the further arguments.
function(plait_find_library name module purpose)
  pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
  if(NOT TARGET PkgConfig::${name})
    plait_note_missing("${module}, ${purpose}" ${ARGN})
  endif()
endfunction()

# A library with an option PLAIT_WITH_NAME. NAME joins plait_features if it is wanted and found.
function(plait_find_optional name module purpose debian fedora)
  option(PLAIT_WITH_${name} "Use ${module} ${purpose}" ON)
  if(PLAIT_WITH_${name} AND NOT PLAIT_CORE_ONLY)
    plait_find_library(${name} ${module} "${purpose} (optional)" ${debian} ${fedora}
                       PLAIT_WITH_${name})
  endif()
  if(TARGET PkgConfig::${name})
    set(plait_features ${plait_features} ${name} PARENT_SCOPE)
  endif()
endfunction()

plait_try_compiler(has_compiler)
if(has_compiler)
  enable_language(C)
else()
  plait_note_missing("a C compiler that works, with the C library's headers" "gcc;libc6-dev"
                     "gcc;glibc-devel")
endif()

plait_find_protoc()

if(PLAIT_PYTHON)
  # pip says where the headers belong, and FindPython gives obscure errors if they are not there.
  if(NOT Python_INCLUDE_DIR OR EXISTS ${Python_INCLUDE_DIR}/Python.h)
    find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
  endif()
  if(NOT Python_FOUND)
    plait_note_missing("the headers of Python 3.11 or later" python3-dev python3-devel)
  endif()
endif()

find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  plait_note_missing("pkg-config, without which no library is found" pkg-config pkgconf-pkg-config)
endif()

plait_find_library(PROTOBUF_C libprotobuf-c "for reading models" libprotobuf-c-dev protobuf-c-devel)
if(PLAIT_COMMAND AND NOT PLAIT_CORE_ONLY)
  plait_find_library(COMMAND_JANSSON jansson "for the command" libjansson-dev jansson-devel)
endif()
if(PLAIT_TESTS)
  plait_find_library(CHECK check "for the tests" check check-devel)
endif()

plait_find_optional(ZIP libzip "for .npz files" libzip-dev libzip-devel)
plait_find_optional(JSON jansson "for JSON and safetensors files" libjansson-dev jansson-devel)
plait_find_optional(PNG libpng "for PNG pictures" libpng-dev libpng-devel)
plait_find_optional(JPEG libjpeg "for JPEG pictures" libjpeg-dev libjpeg-turbo-devel)
plait_find_optional(TIFF libtiff-4>=4.5 "for TIFF pictures" libtiff-dev libtiff-devel)
plait_find_optional(WEBP libwebp "for WebP pictures" libwebp-dev libwebp-devel)
plait_find_optional(OPENJPEG libopenjp2 "for JPEG 2000 pictures" libopenjp2-7-dev openjpeg2-devel)
plait_find_optional(EXIF libexif "for turning photos upright" libexif-dev libexif-devel)
plait_find_optional(PCRE2 libpcre2-8>=10.40 "for regular expressions" libpcre2-dev pcre2-devel)
plait_find_optional(UTF8PROC libutf8proc "for changing the case of text" libutf8proc-dev
                    utf8proc-devel)

option(PLAIT_WITH_OPENCL "Use OpenCL's headers for --device opencl" ON)
if(PLAIT_WITH_OPENCL AND NOT PLAIT_CORE_ONLY)
  find_path(OPENCL_HEADERS CL/cl.h)
  if(NOT OPENCL_HEADERS)
    plait_note_missing("OpenCL's headers, for --device opencl (optional)" opencl-c-headers
                       opencl-headers PLAIT_WITH_OPENCL)
  endif()
endif()

plait_report_missing()
