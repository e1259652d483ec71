# A shipped plugin is a folder, and is built as anyone else's is: it sees the SDK and nothing of the
# host, neither headers nor symbols.
function(shipped_plugin name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  mortise_add_plugin(${name} SOURCES ${sources} LIBRARIES ${ARGN})
  target_compile_definitions(${name} PRIVATE MORTISE_VERSION="${PROJECT_VERSION}")
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/mortise/plugins)
  install(TARGETS ${name} LIBRARY DESTINATION lib/mortise/plugins)
  add_dependencies(proxy ${name})
endfunction()

shipped_plugin(file_logger loggers/file)
shipped_plugin(header_mutation filters/http/header_mutation)
shipped_plugin(http1 codecs/http1)
shipped_plugin(http2 codecs/http2 PkgConfig::nghttp2)
shipped_plugin(opentelemetry tracers/opentelemetry)
shipped_plugin(round_robin lb/round_robin)
shipped_plugin(router filters/http/router)
shipped_plugin(static_cluster clusters/static)
shipped_plugin(tcp_proxy filters/network/tcp_proxy PkgConfig::xxhash)
shipped_plugin(statsd sinks/statsd)
shipped_plugin(tls_inspector filters/listener/tls_inspector)
shipped_plugin(zipkin tracers/zipkin)
