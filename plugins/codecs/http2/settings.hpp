#pragma once

#include <mortise/config.hpp>

namespace http2 {

/// Envoy's Http2ProtocolOptions, with its defaults. The schema bounds each value.
struct Settings {
  explicit Settings(const mortise::Setup& setup)
      : hpack_table_size(setup.config["hpack_table_size"].integer(4096)),
        max_concurrent_streams(setup.config["max_concurrent_streams"].integer(1024)),
        stream_window(setup.config["initial_stream_window_size"].integer(16 << 20)),
        connection_window(setup.config["initial_connection_window_size"].integer(24 << 20)) {}

  uint32_t hpack_table_size;
  uint32_t max_concurrent_streams;
  uint32_t stream_window;
  uint32_t connection_window;
};

}  // namespace http2
