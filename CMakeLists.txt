cmake_minimum_required(VERSION 3.25)
project(Keel VERSION 0.2.0 LANGUAGES C CXX)

option(KEEL_BUILD_TESTS "Build the tests" ON)
option(KEEL_FUZZ "Build the fuzzer, which needs the flags of the fuzz preset" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(sdk)
add_subdirectory(core)
add_subdirectory(plugins)
add_subdirectory(packaging)

if(KEEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
