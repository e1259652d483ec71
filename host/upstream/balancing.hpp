#pragma once

#include "mortise/abi/load_balancer.h"
#include "plugin/builder.hpp"
#include "upstream/endpoint.hpp"

namespace mortise::upstream {

/// How a cluster's traffic is shared out: the plugins, and the rules that the host applies first.
struct Balancing {
  /// From a Cluster. Throws config::Error.
  Balancing(const config::Node& cluster, plugin::Builder& builder);

  plugin::InstancePtr balancer;
  mt_load_balancer balancer_table{};
  plugin::InstancePtr subsetter;  ///< Or null.
  mt_subsetter subsetter_table{};

  double panic_threshold = 50;
  bool fails_in_panic = false;
  bool weighs_localities = false;
  bool scales_locality_weights = false;  ///< By the part of each locality that is in the subset.

  // Zone-aware routing, which applies when there is a local cluster and localities are not weighed.
  bool may_route_by_zone = true;
  double zone_routed_share = 1;
  uint64_t least_for_zones = 6;
  uint32_t forces_local_zone_from =
      0;  ///< Unless 0, the endpoints that it needs to take everything.
  bool zones_by_weight = false;

 private:
  void read_policies(const config::Node& list, plugin::Builder& builder,
                     std::string_view stat_prefix);
  void read_subset_localities(const config::Node& subsets);
  void read_legacy_policy(const config::Node& cluster, plugin::Builder& builder);
  void read_localities(const config::Node& owner);
};

/// How many healthy proxies of this one's own cluster each locality has.
using LocalZones = std::map<Locality, uint64_t>;

}  // namespace mortise::upstream
