#pragma once

#include "mortise/abi/health_checker.h"
#include "plugin/builder.hpp"
#include "upstream/endpoint.hpp"

namespace mortise::upstream {

/// The host's part of an envoy.config.core.v3.HealthCheck: when to probe, and what to make of it.
struct CheckRules {
  explicit CheckRules(const config::Node& check);

  /// The plugin that the check asks for.
  static plugin::InstancePtr build_checker(const config::Node& check, plugin::Builder& builder,
                                           std::string_view stat_prefix);

  /// Updates `health`, and returns whether the endpoint has changed between failed and passed.
  bool judge(Health& health, mt_probe_result result) const;
  io::Millis next_delay(const Health& health, bool changed, bool has_traffic) const;

  io::Millis timeout;
  io::Millis interval;
  io::Millis initial_jitter;
  io::Millis interval_jitter;
  uint64_t jitter_percent;
  io::Millis no_traffic_interval;
  io::Millis no_traffic_healthy_interval;
  io::Millis unhealthy_interval;
  io::Millis unhealthy_edge_interval;
  io::Millis healthy_edge_interval;
  uint32_t unhealthy_threshold;
  uint32_t healthy_threshold;
  bool reuses_connection;
  config::Fields transport_criteria;
};

}  // namespace mortise::upstream
