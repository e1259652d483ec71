# Plugins for the black-box tests.
function(test_plugin name)
  mortise_add_plugin(${name} SOURCES ${ARGN} LIBRARIES Threads::Threads)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

test_plugin(chaos chaos/actions.c chaos/chaos.c)
test_plugin(marker marker.c)
test_plugin(resident resident.cpp)
test_plugin(scripted scripted/scripted.cpp scripted/verbs.cpp)
