# The harness and the C++ wrappers, each tested through the other. tests/e2e/test_sdk.py runs rust/.
mortise_add_plugin(sdk_probe SOURCES probe.cpp)

add_executable(sdk_tests harness_test.cpp wrappers_test.cpp)
target_link_libraries(sdk_tests PRIVATE doctest_main Mortise::harness)
target_compile_definitions(sdk_tests PRIVATE PROBE="$<TARGET_FILE:sdk_probe>")
set_target_properties(sdk_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(sdk_tests sdk_probe)
add_test(NAME sdk_tests COMMAND sdk_tests)
