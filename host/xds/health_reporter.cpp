#include "xds/health_reporter.hpp"

#include "config/bind.hpp"
#include "config/validator.hpp"
#include "config/wire.hpp"
#include "io/text.hpp"
#include "xds/descriptions.hpp"

namespace mortise::xds {
namespace {

constexpr io::Millis kShortestInterval = 10;

/// A static cluster that does what a ClusterHealthCheck asks.
config::ResourcePtr cluster_for(const config::Node& assignment, const std::string& name) {
  Json cluster = Json::parse(assignment.signature());
  Json groups = Json::array();
  for (Json& given : cluster["locality_endpoints"]) {
    Json& group = groups.emplace_back(Json{{"locality", given["locality"]}});
    for (const Json& endpoint : given["endpoints"])
      group["lb_endpoints"].push_back({{"endpoint", endpoint}});
  }
  cluster.erase("locality_endpoints");
  cluster.erase("cluster_name");
  cluster.update({{"name", name},
                  {"connect_timeout", "1s"},
                  {"load_assignment", {{"cluster_name", name}, {"endpoints", groups}}}});
  const std::shared_ptr<const config::Value> tree = config::parse(
      dump(cluster), "the checks of " + io::quote(name), "envoy.config.cluster.v3.Cluster");
  config::validate(*tree);
  return std::make_shared<config::Resource>(
      config::Resource{name, "", std::chrono::system_clock::now(), tree});
}

const char* status_of(const upstream::Health& health) {
  if (health.failed_check) return health.check_timed_out ? "TIMEOUT" : "UNHEALTHY";
  return health.degraded ? "DEGRADED" : "HEALTHY";
}

}  // namespace

HealthReporter::HealthReporter(const Server& server)
    : stream_(server, "/envoy.service.health.v3.HealthDiscoveryService/StreamHealthCheck",
              "envoy.service.health.v3.HealthCheckRequestOrEndpointHealthResponse", *this) {}

void HealthReporter::on_open() {
  const Json capability{{"health_check_protocols", Json::array({"HTTP", "TCP", "REDIS"})}};
  stream_.send(
      {{"health_check_request", {{"node", *stream_.server().node}, {"capability", capability}}}});
}

void HealthReporter::on_message(std::string_view bytes) {
  stats::named("hds_delegate.requests", stats::Kind::counter).add();
  const auto tree =
      config::decode("envoy.service.health.v3.HealthCheckSpecifier", bytes, "the response");
  const config::Node specifier(tree.get());
  upstream::ClusterManager::Clusters next;
  for (const config::Node& assignment : specifier["cluster_health_checks"].items()) {
    const std::string name = assignment["cluster_name"].string(io::concat("hds_", next.size()));
    const config::ResourcePtr resource = cluster_for(assignment, name);
    next[name] = stream_.server().clusters->build_unlisted(
        resource, clusters_.contains(name) ? clusters_[name].get() : nullptr);
    resource->node().refuse_unread();
  }
  clusters_ = std::move(next);
  for (const auto& [name, cluster] : clusters_) cluster->start();
  interval_ = std::max(specifier["interval"].milliseconds(1000), kShortestInterval);
  timer_.stop();
  timer_.start(interval_);
}

void HealthReporter::report() {
  Json response = Json::object();
  for (const auto& [name, cluster] : clusters_) {
    std::map<upstream::Locality, Json> localities;
    for (const upstream::Member& member : cluster->roster().members) {
      const Json health{{"endpoint", {{"address", describe(member.endpoint->address)}}},
                        {"health_status", status_of(member.endpoint->health)}};
      localities[*member.locality].push_back(health);
      response["endpoints_health"].push_back(health);
    }
    Json& entry = response["cluster_endpoints_health"].emplace_back(Json{{"cluster_name", name}});
    for (const auto& [locality, endpoints] : localities)
      entry["locality_endpoints_health"].push_back(
          {{"locality", describe(locality)}, {"endpoints_health", endpoints}});
  }
  stream_.send({{"endpoint_health_response", response}});
  stats::named("hds_delegate.responses", stats::Kind::counter).add();
  timer_.start(interval_);
}

}  // namespace mortise::xds
