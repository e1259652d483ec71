cmake_minimum_required(VERSION 3.25)
project(Mortise VERSION 0.1.0 LANGUAGES C CXX)

set(MORTISE_SANITIZE "" CACHE STRING "address (with undefined), thread, or empty")
option(MORTISE_TESTS "Build the tests and the benchmark's relay" ON)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_custom_target(proxy) # The program and its plugins, without the tests.

add_subdirectory(sdk)
add_subdirectory(host)
add_subdirectory(plugins)
add_subdirectory(harness)

if(MORTISE_TESTS)
  enable_testing()
  add_subdirectory(tests/plugins)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/sdk)
  add_subdirectory(examples/plugins)
  add_subdirectory(bench)
endif()
