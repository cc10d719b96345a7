cmake_minimum_required(VERSION 3.22)
project(tilewright VERSION 0.1.0 LANGUAGES CXX)

option(TILEWRIGHT_TESTS "Build the C++ tests, and define the target `benchmarks`" OFF)
option(TILEWRIGHT_PYTHON "Build the Python module" OFF)
option(TILEWRIGHT_FUZZ "Build tests/fuzz for libFuzzer, under sanitizers; needs Clang" OFF)
option(TILEWRIGHT_WERROR "Treat warnings as errors" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

# Each folder sees the headers of the folders above it, and no others.
foreach(folder support arch netlist placer balancer backends compiler)
  add_subdirectory(${folder})
endforeach()

if(TILEWRIGHT_PYTHON)
  add_subdirectory(python)
endif()
if(TILEWRIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
if(TILEWRIGHT_TESTS OR TILEWRIGHT_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
