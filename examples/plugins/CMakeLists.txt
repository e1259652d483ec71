# These build with Mortise, and also on their own:
#   cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.21)
project(MortiseExamples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Mortise REQUIRED)
  enable_testing()
endif()

add_library(example_test_main STATIC test_main.cpp)

foreach(name authorize rewrite_body)
  mortise_add_plugin(${name} SOURCES ${name}/${name}.cpp)

  add_executable(${name}_test ${name}/${name}_test.cpp)
  target_link_libraries(${name}_test PRIVATE Mortise::harness example_test_main)
  target_compile_definitions(${name}_test PRIVATE PLUGIN="$<TARGET_FILE:${name}>")
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(${name}_test ${name})
  add_test(NAME ${name}_test COMMAND ${name}_test)
endforeach()

# The harness runs filters only, so this one is tested in a running proxy.
mortise_add_plugin(port_range SOURCES port_range/port_range.cpp)
