# Lists what a build lacks, so that one message can name it all, with the packages that provide it.

# Notes that `what` is missing. `debian` and `fedora` are its packages there. A further argument is
# the option that does without it; with none, no build can.
function(plait_note_missing what debian fedora)
  set_property(GLOBAL APPEND_STRING PROPERTY plait_missing "  ${what}\n")
  set_property(GLOBAL APPEND PROPERTY plait_missing_debian ${debian})
  set_property(GLOBAL APPEND PROPERTY plait_missing_fedora ${fedora})
  set_property(GLOBAL APPEND PROPERTY plait_missing_options ${ARGN})
  if(NOT ARGN)
    set_property(GLOBAL PROPERTY plait_cannot_build TRUE)
  endif()
endfunction()

function(plait_join_missing out_text list)
  get_property(words GLOBAL PROPERTY plait_missing_${list})
  list(REMOVE_DUPLICATES words)
  list(TRANSFORM words REPLACE "^PLAIT_.*" "-D\\0=OFF")
  list(JOIN words " " text)
  set(${out_text} "${text}" PARENT_SCOPE)
endfunction()

# Stops if the build cannot go on, and warns if it will lack a feature.
function(plait_report_missing)
  get_property(missing GLOBAL PROPERTY plait_missing)
  get_property(cannot_build GLOBAL PROPERTY plait_cannot_build)
  if(NOT missing)
    return()
  endif()
  foreach(list debian fedora options)
    plait_join_missing(${list} ${list})
  endforeach()
  # CMake rewraps the lines of a message, except those that are indented.
  set(advice "Install them on Debian or Ubuntu, or on Fedora, with:\n"
             "  apt-get install ${debian}\n  dnf install ${fedora}\n")
  if(options AND SKBUILD)
    list(APPEND advice "To do without the optional ones, set this for pip:\n"
                       "  CMAKE_ARGS='${options}'\n")
  elseif(options)
    list(APPEND advice "To do without the optional ones, give CMake:\n  ${options}\n")
  endif()
  if(cannot_build OR PLAIT_REQUIRE_FEATURES)
    message(FATAL_ERROR "plait cannot be built, since these are missing:\n" ${missing} ${advice})
  endif()
  message(WARNING "plait will lack features, since these are missing:\n" ${missing} ${advice})
endfunction()
