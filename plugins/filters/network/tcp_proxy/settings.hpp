#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <mortise/back_off.hpp>

namespace tcp_proxy {

using Millis = std::chrono::milliseconds;

struct Stats {
  explicit Stats(const std::string& prefix)
      : connections(prefix + "downstream_cx_total"),
        no_route(prefix + "downstream_cx_no_route"),
        bytes_received(prefix + "downstream_cx_rx_bytes_total"),
        bytes_sent(prefix + "downstream_cx_tx_bytes_total"),
        pauses(prefix + "downstream_flow_control_paused_reading_total"),
        resumptions(prefix + "downstream_flow_control_resumed_reading_total"),
        idle_timeouts(prefix + "idle_timeout"),
        duration_timeouts(prefix + "max_downstream_connection_duration") {}

  mortise::Counter connections;
  mortise::Counter no_route;
  mortise::Counter bytes_received;
  mortise::Counter bytes_sent;
  mortise::Counter pauses;
  mortise::Counter resumptions;
  mortise::Counter idle_timeouts;
  mortise::Counter duration_timeouts;
};

/// An envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy. A time of zero is no limit.
class ProxySettings {
 public:
  explicit ProxySettings(const mortise::Setup& setup);

  /// Each draws anew, for one connection.
  std::string_view choose_cluster() const;
  Millis choose_lifetime() const;

  Stats stats;
  Millis idle_timeout;
  uint32_t connect_attempts;
  mortise::BackOff back_off;
  bool hashes_source_ip = false;
  Millis log_interval{};
  bool logs_on_start = false;
  bool logs_on_connected = false;

 private:
  struct Share {
    std::string cluster;
    uint64_t weight_so_far;
  };

  void read_clusters(mortise::Config config);
  void read_log_options(mortise::Config config);

  std::vector<Share> shares_;
  Millis lifetime_;
  double lifetime_jitter_percent_;
};

}  // namespace tcp_proxy
