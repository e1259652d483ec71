add_library(doctest_main STATIC main.cpp)

# unit_tests(NAME FOLDER LIBRARY...): one program from all the sources in a folder.
function(unit_tests name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE doctest_main ${CMAKE_DL_LIBS} ${ARGN})
  target_compile_definitions(${name} PRIVATE
    MORTISE_PLUGIN_DIR="${PROJECT_BINARY_DIR}/lib/mortise/plugins"
    MORTISE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

unit_tests(codec_tests codecs mortise_io)
unit_tests(host_tests host mortise_server)
