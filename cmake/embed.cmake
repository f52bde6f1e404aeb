# Putting text files into the library.

# Joins the given files, and has CMake run again when one of them changes.
function(plait_read_files out_text folder)
  foreach(name ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
    file(READ ${folder}/${name} text)
    string(APPEND all "${text}")
  endforeach()
  set(${out_text} "${all}" PARENT_SCOPE)
endfunction()

# Writes text as the initialisers of a C string, for `#include "NAME.inc"`.
function(plait_embed name text)
  string(HEX "${text}" digits)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${name}.inc CONTENT "${bytes}0\n")
endfunction()
