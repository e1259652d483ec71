cmake_minimum_required(VERSION 3.18)
project(@IDENTIFIER@ LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

find_package(Mortise REQUIRED HINTS "@PREFIX@")
mortise_add_plugin(filter OUTPUT_NAME @NAME@ SOURCES filter.cpp)

enable_testing()
add_executable(filter_test filter_test.cpp)
target_link_libraries(filter_test PRIVATE Mortise::harness)
add_test(NAME filter_test COMMAND filter_test $<TARGET_FILE:filter>)
