#pragma once

#include <nghttp2/nghttp2.h>

#include <optional>
#include <vector>

#include <mortise/codec.hpp>

namespace http2 {

struct Counters {
  explicit Counters(const std::string& stat_prefix) : prefix(stat_prefix + "http2.") {}

  std::string prefix;
  mortise::LazyCounter goaway_sent{prefix, "goaway_sent"};
  mortise::LazyCounter header_overflow{prefix, "header_overflow"};
  mortise::LazyCounter empty_frames_flood{prefix, "inbound_empty_frames_flood"};
  mortise::LazyCounter priority_frames_flood{prefix, "inbound_priority_frames_flood"};
  mortise::LazyCounter window_update_frames_flood{prefix, "inbound_window_update_frames_flood"};
  mortise::LazyCounter keepalive_timeout{prefix, "keepalive_timeout"};
  mortise::LazyCounter outbound_control_flood{prefix, "outbound_control_flood"};
  mortise::LazyCounter outbound_flood{prefix, "outbound_flood"};
  mortise::LazyCounter rx_messaging_error{prefix, "rx_messaging_error"};
  mortise::LazyCounter rx_reset{prefix, "rx_reset"};
  mortise::LazyCounter stream_refused_errors{prefix, "stream_refused_errors"};
  mortise::LazyCounter tx_reset{prefix, "tx_reset"};
};

struct FloodLimits {
  explicit FloodLimits(mortise::Config options);

  uint32_t outbound_frames;
  uint32_t outbound_control_frames;
  uint32_t empty_frames;
  uint32_t priority_frames_per_stream;
  uint32_t window_updates_per_data_frame;
};

/// Envoy's KeepaliveSettings. An interval of 0 is off.
struct KeepaliveSettings {
  explicit KeepaliveSettings(mortise::Config keepalive);

  uint64_t interval_ms;
  uint64_t jitter_ms;
  uint64_t idle_interval_ms;
  uint64_t timeout_ms;
};

/// Envoy's Http2ProtocolOptions, with its defaults. The schema bounds each value.
struct Settings {
  explicit Settings(const mortise::Setup& setup);

  /// The entries of the first SETTINGS frame.
  std::vector<nghttp2_settings_entry> announced(bool server) const;

  uint32_t hpack_table_size;
  uint32_t max_concurrent_streams;
  uint32_t stream_window;
  uint32_t connection_window;
  bool allow_connect;
  std::optional<bool> reset_on_invalid;  ///< Overrides the link's.
  FloodLimits flood_limits;
  KeepaliveSettings keepalive;
  Counters counters;

 private:
  void read_custom_parameter(mortise::Config parameter, mortise::Config options);

  std::vector<nghttp2_settings_entry> custom_;
};

}  // namespace http2
