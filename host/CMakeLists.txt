# One library for each folder. Each may use only those above it, which a unit test checks.
function(host_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(mortise_${name} STATIC ${sources})
  target_include_directories(mortise_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(mortise_${name} PUBLIC ${ARGN})
  # The test harness links the same code into a shared library.
  set_target_properties(mortise_${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_compile_options(mortise_${name} PRIVATE -ftls-model=initial-exec)
  share_common_headers(mortise_${name} host)
endfunction()

host_layer(io Mortise::sdk Threads::Threads Poco::Foundation PkgConfig::uring)
host_layer(config mortise_io protobuf::libprotobuf nlohmann_json::nlohmann_json PkgConfig::re2
  PkgConfig::yaml)
host_layer(stats mortise_config)
host_layer(plugin mortise_stats OpenSSL::Crypto ${LTDL_LIBRARY} ${CMAKE_DL_LIBS})
host_layer(net mortise_plugin OpenSSL::SSL Poco::Net)
target_link_libraries(mortise_net PRIVATE PkgConfig::cares)
host_layer(upstream mortise_net)
host_layer(http mortise_upstream PkgConfig::xxhash)
host_layer(xds mortise_http)
host_layer(admin mortise_xds)
host_layer(server mortise_admin)

add_executable(mortise main.cpp)
target_link_libraries(mortise PRIVATE mortise_server CLI11::CLI11)
target_compile_definitions(mortise PRIVATE MORTISE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(server/server.cpp xds/client.cpp PROPERTIES
  COMPILE_DEFINITIONS MORTISE_VERSION="${PROJECT_VERSION}")
install(TARGETS mortise)
add_dependencies(proxy mortise)

include(${PROJECT_SOURCE_DIR}/cmake/Schema.cmake)
set_source_files_properties(config/schema.cpp PROPERTIES
  COMPILE_DEFINITIONS MORTISE_SCHEMA_FILE="${schema_file}"
  OBJECT_DEPENDS ${schema_file})
