#include "settings.hpp"

namespace http2 {
namespace {

using mortise::Config;

constexpr size_t kSettingsEntrySize = 6;

/// The field of the options that sets a parameter, if there is one.
std::string field_of(int32_t id) {
  switch (id) {
    case NGHTTP2_SETTINGS_HEADER_TABLE_SIZE:
      return "hpack_table_size";
    case NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS:
      return "max_concurrent_streams";
    case NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE:
      return "initial_stream_window_size";
    default:
      return "";
  }
}

}  // namespace

FloodLimits::FloodLimits(Config options)
    : outbound_frames(options["max_outbound_frames"].integer(10'000)),
      outbound_control_frames(options["max_outbound_control_frames"].integer(1000)),
      empty_frames(options["max_consecutive_inbound_frames_with_empty_payload"].integer(1)),
      priority_frames_per_stream(options["max_inbound_priority_frames_per_stream"].integer(100)),
      window_updates_per_data_frame(
          options["max_inbound_window_update_frames_per_data_frame_sent"].integer(10)) {}

KeepaliveSettings::KeepaliveSettings(Config keepalive)
    : interval_ms(keepalive["interval"].duration().count()),
      idle_interval_ms(keepalive["connection_idle_interval"].duration().count()),
      timeout_ms(keepalive["timeout"].duration().count()) {
  const Config jitter = keepalive["interval_jitter"];
  const double percent = jitter ? jitter["value"].number() : 15;
  jitter_ms = static_cast<uint64_t>(static_cast<double>(interval_ms) * percent / 100);
}

Settings::Settings(const mortise::Setup& setup)
    : hpack_table_size(setup.config["hpack_table_size"].integer(4096)),
      max_concurrent_streams(setup.config["max_concurrent_streams"].integer(1024)),
      stream_window(setup.config["initial_stream_window_size"].integer(16 << 20)),
      connection_window(setup.config["initial_connection_window_size"].integer(24 << 20)),
      allow_connect(setup.config["allow_connect"].boolean()),
      flood_limits(setup.config),
      keepalive(setup.config["connection_keepalive"]),
      counters(setup.stat_prefix) {
  const Config options = setup.config;
  if (options["stream_error_on_invalid_http_messaging"].boolean()) reset_on_invalid = true;
  if (const Config lenient = options["override_stream_error_on_invalid_http_message"]) {
    reset_on_invalid = lenient.boolean();
  }
  for (const Config& parameter : options["custom_settings_parameters"].items()) {
    read_custom_parameter(parameter, options);
  }

  options["use_oghttp2_codec"].ignore();        // It chooses among Envoy's libraries.
  options["enable_huffman_encoding"].ignore();  // nghttp2 takes the shorter form of each string.
  options["max_metadata_size"].ignore();        // It needs allow_metadata, which is refused.
}

void Settings::read_custom_parameter(Config parameter, Config options) {
  const nghttp2_settings_entry entry = {static_cast<int32_t>(parameter["identifier"].integer()),
                                        static_cast<uint32_t>(parameter["value"].integer())};
  const int32_t id = entry.settings_id;
  if (id == NGHTTP2_SETTINGS_ENABLE_PUSH) parameter.reject("server push is not supported");
  if (id == NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL) parameter.reject("use allow_connect instead");
  if (const std::string field = field_of(id); !field.empty() && options[field]) {
    parameter.reject("is also set by " + field);
  }
  std::array<uint8_t, kSettingsEntrySize> packed;
  if (nghttp2_pack_settings_payload(packed.data(), packed.size(), &entry, 1) < 0) {
    parameter.reject("HTTP/2 does not allow this value for this identifier");
  }

  const auto earlier = std::ranges::find(custom_, id, &nghttp2_settings_entry::settings_id);
  if (earlier == custom_.end()) {
    custom_.push_back(entry);
  } else if (earlier->value != entry.value) {
    parameter.reject("gives another value to an earlier identifier");
  }
}

std::vector<nghttp2_settings_entry> Settings::announced(bool server) const {
  std::vector<nghttp2_settings_entry> entries = custom_;
  const auto add = [&](int32_t id, uint32_t value) {
    if (std::ranges::count(custom_, id, &nghttp2_settings_entry::settings_id) == 0) {
      entries.push_back({id, value});
    }
  };
  if (server) add(NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, max_concurrent_streams);
  if (server && allow_connect) add(NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL, 1);
  if (!server) add(NGHTTP2_SETTINGS_ENABLE_PUSH, 0);
  add(NGHTTP2_SETTINGS_HEADER_TABLE_SIZE, hpack_table_size);
  add(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window);
  // This spares nghttp2 the upkeep of a priority tree.
  add(NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1);
  return entries;
}

}  // namespace http2
