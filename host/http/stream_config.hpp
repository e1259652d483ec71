#pragma once

#include "http/header_policy.hpp"
#include "http/observe/access_logs.hpp"
#include "http/routing/route_table.hpp"
#include "net/network_filter.hpp"

namespace mortise::http {

/// A connection manager's chains of filters: the usual one, and any that kinds of tunnel have.
struct FilterChains {
  /// A stretch of `all`.
  struct Chain {
    size_t first = 0;
    size_t count = 0;
  };

  struct Upgrade {
    std::string type;  ///< In lower case.
    bool enabled;
    Chain chain;
  };

  FilterChains(const config::Node& manager, plugin::Builder& builder, std::string_view stat_prefix);

  /// Null if the manager says nothing of this kind of tunnel.
  const Upgrade* upgrade(std::string_view type) const;

  std::vector<FilterSpec> all;
  Chain usual;
  std::vector<Upgrade> upgrades;
};

/// All that a stream needs of its connection manager's config. A stream keeps the one that it began
/// with, so it sees one version of every filter from start to end.
struct StreamConfig {
  /// From an HttpConnectionManager and its RouteConfiguration, whose clusters must be among
  /// `clusters` unless that is null. Throws config::Error.
  StreamConfig(const config::Node& manager, const config::Node& route_config,
               const net::ListenerFacts& listener, plugin::Builder& builder,
               const upstream::ClusterManager* clusters);

  std::vector<const plugin::Generation*> generations() const;

  std::string stat_prefix;
  stats::Group stats;
  stats::Group listener_stats;
  bool bypasses_overload;
  bool passes_expect_on;

  // 0 means none.
  io::Millis headers_timeout;
  io::Millis request_timeout;
  io::Millis idle_timeout;
  io::Millis max_duration;
  io::Millis log_interval;

  HeaderPolicy policy;
  ReplyWriter replies;
  FilterChains filters;
  std::vector<plugin::InstancePtr> route_instances;
  std::set<std::string> cluster_names;
  RouteTable routes;

  AccessLogs logs;
  AccessLogs attempt_logs;
  bool logs_at_start;
  bool logs_tunnels;
  std::optional<Tracing> tracing;
};

/// Such as "http.ingress.".
std::string stat_prefix_of(const config::Node& manager);

}  // namespace mortise::http
