// envoy.clusters.dynamic_forward_proxy: sends a request to the address that the filter found.
#include "cluster.hpp"

#include <mortise/discovery.hpp>
#include <mortise/host_port.hpp>

namespace forward_proxy {
namespace {

using mortise::Config;
using mortise::services;
using mortise::str;

Config own_config(const mortise::Setup& setup) {
  const Config own = setup.config["cluster_type"]["typed_config"];
  if (!own["dns_cache_config"])
    setup.config["cluster_type"].reject("needs dns_cache_config; sub-clusters are not supported");
  return own;
}

void expect_host_checks(Config cluster) {
  const Config modern = cluster["typed_extension_protocol_options"]
                               ["envoy.extensions.upstreams.http.v3.HttpProtocolOptions"];
  const Config options = (modern ? modern : cluster)["upstream_http_protocol_options"];
  if (options && !(options["auto_sni"].boolean() && options["auto_san_validation"].boolean())) {
    options.reject(
        "a forward proxy needs auto_sni and auto_san_validation, unless "
        "allow_insecure_cluster_options is set");
  }
}

class Cluster : public DnsCache::User {
 public:
  explicit Cluster(const mortise::Setup& setup)
      : User(own_config(setup)["dns_cache_config"]),
        address_(services.record->compile_text(
            str(std::string("%DYNAMIC_METADATA(") + kMetadataSpace + ":" + kAddressKey + ")%"),
            setup.config.raw())) {
    mortise::ignore_dns_fields(setup.config);
    if (!own_config(setup)["allow_insecure_cluster_options"].boolean())
      expect_host_checks(setup.config);
  }

  mt_pick pick(const mt_pick_request& request) const {
    const mt_record* record = request.sender ? services.record->of(request.sender) : nullptr;
    if (record == nullptr) return {};
    const auto address =
        mortise::HostPort::parse(mortise::view(services.record->expand(address_, record)));
    if (!address) return {};
    static constinit thread_local mortise::HostPort::Room room{};
    return {.kind = MT_PICK_DESTINATION, .name = str(address->write(room))};
  }

 private:
  const mt_format* address_;
};

constexpr mt_cluster_type kClusterType = mortise::picking_cluster_type<Cluster>();

}  // namespace

mt_factory cluster_factory() {
  return mortise::factory<Cluster>(
      MT_CLUSTER_TYPE, kClusterName,
      "type.googleapis.com/envoy.extensions.clusters.dynamic_forward_proxy.v3.ClusterConfig",
      &kClusterType);
}

}  // namespace forward_proxy
