cmake_minimum_required(VERSION 3.22)
project(plait VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Runs, checks and differentiates ONNX models")

option(PLAIT_WERROR "Treat warnings as errors" OFF)
option(PLAIT_COMMAND "Build the command, which needs Jansson" ON)
option(PLAIT_PYTHON "Build the Python package" OFF)
option(PLAIT_TESTS "Build the C tests" OFF)
set(PLAIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/compiler.cmake)
include(cmake/library.cmake)
include(cmake/proto.cmake)
if(PLAIT_COMMAND)
  include(cmake/command.cmake)
endif()
if(PLAIT_PYTHON)
  include(cmake/python.cmake)
endif()

if(PLAIT_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
