// envoy.load_balancing_policies.cluster_provided: the cluster's type picks.
#include <mortise/plugin.hpp>

namespace {

constexpr mt_load_balancer kBalancer{.size = sizeof(mt_load_balancer), .defers_to_cluster = true};

constexpr const char* kName = "envoy.load_balancing_policies.cluster_provided";
constexpr const char* kType =
    "type.googleapis.com/"
    "envoy.extensions.load_balancing_policies.cluster_provided.v3.ClusterProvided";

}  // namespace

MORTISE_PLUGIN(.name = "cluster_provided", .version = MORTISE_VERSION,
               .factories = {mortise::factory<mortise::NoSettings>(MT_LOAD_BALANCER, kName, kType,
                                                                   &kBalancer)})
