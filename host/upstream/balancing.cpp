#include "upstream/balancing.hpp"

#include "io/text.hpp"
#include "upstream/stat_prefix.hpp"

namespace mortise::upstream {
namespace {

constexpr std::string_view kPolicyPrefix = "envoy.load_balancing_policies.";
constexpr std::string_view kWeightedLocalities =
    "envoy.extensions.load_balancing_policies.wrr_locality.v3.WrrLocality";

double percent(const config::Node& node, double fallback) {
  return node ? node["value"].number() : fallback;
}

/// Envoy ignores the settings of policies that the cluster does not use.
void accept_other_policies(const config::Node& cluster, std::string_view policy) {
  for (const char* other : {"least_request", "maglev", "ring_hash", "round_robin"}) {
    if (other != policy) cluster[io::concat(other, "_lb_config")].accept();
  }
  if (policy != "maglev" && policy != "ring_hash") {
    cluster["common_lb_config"]["consistent_hashing_lb_config"].accept();
  }
}

}  // namespace

Balancing::Balancing(const config::Node& cluster, plugin::Builder& builder) {
  const config::Node common = cluster["common_lb_config"];
  panic_threshold = percent(common["healthy_panic_threshold"], panic_threshold);
  common["update_merge_window"];  // Every change is published in the turn in which it is made.
  if (const config::Node policies = cluster["load_balancing_policy"]) {
    cluster["lb_policy"];  // Envoy ignores it beside the newer field.
    accept_other_policies(cluster, "");
    read_policies(policies, builder, stat_prefix_of(cluster));
  } else {
    read_localities(common);
    read_legacy_policy(cluster, builder);
  }

  balancer_table = balancer->vtable<mt_load_balancer>();
  plugin::Builder::require(
      balancer_table.defers_to_cluster || (balancer_table.create_cursor && balancer_table.pick),
      *balancer, cluster);
  if (balancer_table.uses_hash) may_route_by_zone = false;
  if (!subsetter) return;
  subsetter_table = subsetter->vtable<mt_subsetter>();
  plugin::Builder::require(subsetter_table.create && subsetter_table.choose, *subsetter, cluster);
}

// The first policy that a plugin provides is used. The last must be, if none before it is.
void Balancing::read_policies(const config::Node& list, plugin::Builder& builder,
                              std::string_view stat_prefix) {
  const std::vector<config::Node> policies = list["policies"].items();
  if (policies.empty()) list.fail("needs a policy");
  for (const config::Node& policy : policies) {
    const config::Node extension = policy["typed_extension_config"];
    const config::Node any = extension["typed_config"];
    extension["name"];
    if (!balancer && any.type() == kWeightedLocalities) {
      read_policies(any["endpoint_picking_policy"], builder, stat_prefix);
      weighs_localities = true;
    } else if (!balancer && !subsetter && builder.has_type(MT_SUBSETTER, any.type())) {
      subsetter = builder.typed(MT_SUBSETTER, any, stat_prefix);
      read_policies(any["subset_lb_policy"], builder, stat_prefix);
      read_subset_localities(any);
    } else if (!balancer &&
               (&policy == &policies.back() || builder.has_type(MT_LOAD_BALANCER, any.type()))) {
      balancer = builder.extension(MT_LOAD_BALANCER, extension, stat_prefix);
      read_localities(any["locality_lb_config"] ? any["locality_lb_config"] : any);
    } else {
      policy.accept();
    }
  }
}

void Balancing::read_legacy_policy(const config::Node& cluster, plugin::Builder& builder) {
  const std::string policy = io::to_lower(cluster["lb_policy"].string("ROUND_ROBIN"));
  const std::string name = io::concat(kPolicyPrefix, policy);
  builder.expect_factory(MT_LOAD_BALANCER, name, cluster["lb_policy"]);
  balancer = builder.named(MT_LOAD_BALANCER, name, cluster, stat_prefix_of(cluster));
  accept_other_policies(cluster, policy);

  const config::Node subsets = cluster["lb_subset_config"];
  if (!subsets["subset_selectors"]) return subsets.accept();  // Envoy then ignores the rest.
  subsetter = builder.named(MT_SUBSETTER, io::concat(kPolicyPrefix, "subset"), subsets,
                            stat_prefix_of(cluster));
  read_subset_localities(subsets);
}

void Balancing::read_subset_localities(const config::Node& subsets) {
  weighs_localities = subsets["locality_weight_aware"].boolean() && weighs_localities;
  scales_locality_weights = subsets["scale_locality_weight"].boolean();
}

void Balancing::read_localities(const config::Node& owner) {
  weighs_localities = static_cast<bool>(owner["locality_weighted_lb_config"]);
  const config::Node zones = owner["zone_aware_lb_config"];
  zone_routed_share = percent(zones["routing_enabled"], 100) / 100;
  least_for_zones = zones["min_cluster_size"].integer(6);
  fails_in_panic = zones["fail_traffic_on_panic"].boolean();
  zones_by_weight = zones["locality_basis"].string() == "HEALTHY_HOSTS_WEIGHT";
  if (zones["force_locality_direct_routing"].boolean() || zones["force_local_zone"]) {
    forces_local_zone_from = zones["force_local_zone"]["min_size"].integer(1);
  }
}

}  // namespace mortise::upstream
