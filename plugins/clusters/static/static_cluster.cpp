// envoy.cluster.static: a cluster whose endpoints are written in its config.

#include <mortise/cluster.hpp>

namespace {

using mortise::services;

struct StaticCluster {
  explicit StaticCluster(const mortise::Setup& setup)
      : assignment(services.cluster->read_assignment(setup.config["load_assignment"].raw(),
                                                     /*allow_names=*/false)) {
    mortise::ignore_dns_fields(setup.config);
  }

  const mt_assignment* assignment;
};

void start(mt_owner* discovery) noexcept {
  services.cluster->publish(discovery,
                            static_cast<const StaticCluster*>(discovery->config)->assignment);
}

constexpr mt_cluster_type kClusterType{.size = sizeof(mt_cluster_type), .start = start};

}  // namespace

MORTISE_PLUGIN(.name = "static_cluster", .version = MORTISE_VERSION,
               .factories = {mortise::factory<StaticCluster>(MT_CLUSTER_TYPE,
                                                             "envoy.cluster.static", nullptr,
                                                             &kClusterType)})
