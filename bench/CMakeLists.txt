add_executable(relay relay/main.cc relay/sockets.cc relay/epoll_relay.cc relay/uring_relay.cc)
target_compile_features(relay PRIVATE cxx_std_20)
target_link_libraries(relay PRIVATE PkgConfig::uring)
set_target_properties(relay PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
