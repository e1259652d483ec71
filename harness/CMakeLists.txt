# The library behind mortise/harness.h. It holds the whole host, and exports only that header.
add_library(mortise_harness SHARED api.cpp bootstrap.cpp peer.cpp proxy.cpp traffic.cpp)
add_library(Mortise::harness ALIAS mortise_harness)
target_link_libraries(mortise_harness PUBLIC Mortise::sdk PRIVATE mortise_server PkgConfig::nghttp2)
target_link_options(mortise_harness PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(mortise_harness PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS mortise_harness LIBRARY DESTINATION lib)

# What it runs and loads.
add_dependencies(mortise_harness mortise http1 http2 round_robin router static_cluster)
