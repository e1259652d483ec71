// envoy.cluster.eds: a cluster whose endpoints come from a management server or a file.

#include <mortise/cluster.hpp>

namespace {

using mortise::services;

struct EdsCluster {
  explicit EdsCluster(const mortise::Setup& setup) {
    const mortise::Config eds = setup.config["eds_cluster_config"];
    if (!eds["eds_config"])
      setup.config.reject("an EDS cluster needs eds_cluster_config.eds_config");
    source = services.xds->read_source(eds["eds_config"].raw());
    service_name = eds["service_name"].string(setup.config["name"].string());
    mortise::ignore_dns_fields(setup.config);
  }

  const mt_config_source* source;
  std::string service_name;
};

void publish(mt_owner* discovery, const mt_assignment* assignment) noexcept {
  constexpr mt_assignment kEmpty{.size = sizeof(mt_assignment)};
  services.cluster->publish(discovery, assignment ? assignment : &kEmpty);
}

void start(mt_owner* discovery) noexcept {
  const auto& cluster = *static_cast<const EdsCluster*>(discovery->config);
  services.cluster->follow(discovery, cluster.source, mortise::str(cluster.service_name), publish);
}

constexpr mt_cluster_type kClusterType{.size = sizeof(mt_cluster_type), .start = start};

}  // namespace

MORTISE_PLUGIN(.name = "eds_cluster", .version = MORTISE_VERSION,
               .factories = {mortise::factory<EdsCluster>(MT_CLUSTER_TYPE, "envoy.cluster.eds",
                                                          nullptr, &kClusterType)})
