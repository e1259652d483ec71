// envoy.clusters.aggregate: a list of clusters, each taking what those before it cannot.
#include <algorithm>

#include <mortise/discovery.hpp>

namespace {

using mortise::Config;
using mortise::services;
using mortise::str;

class Aggregate {
 public:
  explicit Aggregate(const mortise::Setup& setup) {
    mortise::ignore_dns_fields(setup.config);
    const Config list = setup.config["cluster_type"]["typed_config"]["clusters"];
    for (const Config name : list.items()) {
      if (name.string() == setup.config["name"].string())
        name.reject("an aggregate cluster cannot contain itself");
      clusters_.push_back(name.string());
    }
    if (clusters_.empty()) setup.config["cluster_type"].reject("needs a list of clusters");
  }

  mt_pick pick(const mt_pick_request& request) const {
    uint64_t available = 0;
    uint64_t endpoints = 0;
    for (const std::string& cluster : clusters_) {
      const mt_capacity capacity = services.cluster->capacity(str(cluster));
      available += capacity.healthy + capacity.degraded;
      endpoints += capacity.endpoint_count;
      if (capacity.healthy >= 100) break;
    }
    if (endpoints == 0) return {};
    // The chosen cluster picks its priority with the same hash, so this must not follow it.
    uint64_t point = (request.hash * 0x9e3779b97f4a7c15) >> 32;
    point %= available == 0 ? endpoints : std::min<uint64_t>(available, 100);
    // With nothing healthy anywhere, traffic is spread over all endpoints, as in a panic.
    if (available == 0) return find(point, &mt_capacity::endpoint_count);
    const mt_pick healthy = find(point, &mt_capacity::healthy);
    return healthy.kind != MT_PICK_NONE ? healthy : find(point, &mt_capacity::degraded);
  }

 private:
  /// Lays the clusters' shares end to end. If `point` is past them all, they are taken off it.
  template <typename Share>
  mt_pick find(uint64_t& point, Share mt_capacity::* measure) const {
    for (const std::string& cluster : clusters_) {
      const uint64_t share = services.cluster->capacity(str(cluster)).*measure;
      if (point < share) return {.kind = MT_PICK_CLUSTER, .name = str(cluster)};
      point -= share;
    }
    return {};
  }

  std::vector<std::string> clusters_;
};

constexpr mt_cluster_type kClusterType = mortise::picking_cluster_type<Aggregate>();
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.clusters.aggregate.v3.ClusterConfig";

}  // namespace

MORTISE_PLUGIN(.name = "aggregate_cluster", .version = MORTISE_VERSION,
               .factories = {mortise::factory<Aggregate>(MT_CLUSTER_TYPE,
                                                         "envoy.clusters.aggregate", kType,
                                                         &kClusterType)})
