#pragma once

#include <mortise/per_thread.hpp>
#include <mortise/redis_slots.hpp>

#include "commands.hpp"
#include "worker.hpp"

namespace redis_proxy {

struct Route {
  std::string prefix;
  bool removes_prefix;
  std::string cluster;
  std::string read_cluster;
};

struct Stats {
  explicit Stats(const std::string& prefix);

  mortise::Counter connections;
  mortise::Gauge active_connections;
  mortise::Counter protocol_errors;
  mortise::Counter bytes_received;
  mortise::Counter bytes_sent;
  mortise::Counter requests;
  mortise::Gauge active_requests;
  mortise::Counter invalid_requests;
  mortise::Counter unsupported_commands;
};

class ProxySettings {
 public:
  explicit ProxySettings(const mortise::Setup& setup);

  /// The route with the longest prefix, or the catch-all; or null.
  const Route* route(std::string_view key) const;

  bool needs_login() const { return !passwords_.empty() || !username_.empty(); }
  bool knows_password(std::string_view password) const;
  bool knows_user(std::string_view username) const;

  Stats stats;
  CommandTable commands;
  std::chrono::milliseconds op_timeout;
  mortise::redis::Want read_policy;
  bool hashes_tags;
  bool follows_redirections;
  bool latency_in_micros;
  mortise::PerThread<Worker> workers;

 private:
  void read_routes(mortise::Config table);

  std::vector<Route> routes_;  ///< The longest prefix first.
  bool ignores_case_ = false;
  std::string username_;
  std::vector<std::string> passwords_;
};

}  // namespace redis_proxy
