// envoy.cluster.static: a cluster whose endpoints are written in its config.
#include <array>
#include <limits>

#include <mortise/plugin.hpp>

namespace {

using mortise::Config;
using mortise::services;

/// Envoy ignores these on a cluster that resolves no names, and control planes set them anyway.
constexpr std::array kDnsFields{"dns_failure_refresh_rate", "dns_jitter",
                                "dns_lookup_family",        "dns_refresh_rate",
                                "dns_resolution_config",    "dns_resolvers",
                                "respect_dns_ttl",          "typed_dns_resolver_config",
                                "use_tcp_for_dns_lookups",  "wait_for_warm_on_init"};

/// These change nothing unless the balancer is aware of localities, which is a setting of its own.
constexpr std::array kLocalityFields{"locality", "load_balancing_weight", "metadata"};

struct Endpoint {
  std::string address;
  std::string hostname;
  uint32_t weight;
};

Endpoint read_endpoint(Config entry) {
  entry["metadata"].ignore();
  const Config endpoint = entry["endpoint"];
  const Config address = endpoint["address"];
  if (!address) entry.reject("an endpoint needs an address");
  const Config weight = entry["load_balancing_weight"];
  if (weight.integer(1) < 1 || weight.integer(1) > std::numeric_limits<uint32_t>::max()) {
    weight.reject("a weight is from 1 to 4294967295");
  }
  return {.address = std::string(mortise::view(services.cluster->read_address(address.raw()))),
          .hostname = endpoint["hostname"].string(),
          .weight = static_cast<uint32_t>(weight.integer(1))};
}

class StaticCluster {
 public:
  explicit StaticCluster(const mortise::Setup& setup) {
    for (const char* field : kDnsFields) setup.config[field].ignore();
    const Config assignment = setup.config["load_assignment"];
    assignment["cluster_name"].ignore();
    for (const Config locality : assignment["endpoints"].items()) {
      for (const char* field : kLocalityFields) locality[field].ignore();
      for (const Config entry : locality["lb_endpoints"].items()) {
        endpoints_.push_back(read_endpoint(entry));
      }
    }
  }

  void publish(mt_cluster* cluster) const {
    std::vector<mt_endpoint> records;
    std::vector<const mt_endpoint*> items;
    records.reserve(endpoints_.size());
    items.reserve(endpoints_.size());
    for (const Endpoint& endpoint : endpoints_) {
      records.push_back({.size = sizeof(mt_endpoint),
                         .address = mortise::str(endpoint.address),
                         .hostname = mortise::str(endpoint.hostname),
                         .weight = endpoint.weight});
      items.push_back(&records.back());
    }
    services.cluster->publish(cluster, {items.data(), items.size()});
  }

 private:
  std::vector<Endpoint> endpoints_;
};

void start(void* config, mt_cluster* cluster) noexcept {
  static_cast<const StaticCluster*>(config)->publish(cluster);
}

constexpr mt_cluster_type kClusterType{.size = sizeof(mt_cluster_type), .start = start};

}  // namespace

MORTISE_PLUGIN(.name = "static_cluster", .version = MORTISE_VERSION,
               .factories = {mortise::factory<StaticCluster>(MT_CLUSTER_TYPE,
                                                             "envoy.cluster.static", nullptr,
                                                             &kClusterType)})
