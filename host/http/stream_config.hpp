#pragma once

#include <vector>

#include "http/header_policy.hpp"
#include "http/manager_stats.hpp"
#include "http/route_table.hpp"
#include "io/slot.hpp"
#include "upstream/worker_clusters.hpp"

namespace mortise::http {

/// All that a stream needs of its connection manager's config. A stream keeps the one that it began
/// with, so it sees one version of every filter from start to end.
struct StreamConfig {
  /// From an HttpConnectionManager. Throws config::Error.
  StreamConfig(const config::Node& manager, plugin::Builder& builder,
               const upstream::ClusterManager& cluster_manager);

  std::vector<const plugin::Generation*> generations() const;

  std::string stat_prefix;
  stats::Group stats;
  io::Slot<upstream::WorkerClusters>::Handle clusters;
  io::Millis headers_timeout;
  io::Millis idle_timeout;
  HeaderPolicy policy;
  std::vector<FilterSpec> filters;
  std::vector<plugin::InstancePtr> route_instances;
  RouteTable routes;
};

/// Such as "http.ingress.".
std::string stat_prefix_of(const config::Node& manager);

}  // namespace mortise::http
