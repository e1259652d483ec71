#include "admin/address_json.hpp"
#include "admin/pages.hpp"
#include "io/text.hpp"
#include "upstream/cluster_manager.hpp"

namespace mortise::admin {
namespace {

/// In Envoy's words.
std::string health_flags(const upstream::Member& member) {
  const upstream::Health& health = member.endpoint->health;
  const std::initializer_list<std::pair<bool, const char*>> flags{
      {health.failed_check, "/failed_active_hc"},
      {health.ejected, "/failed_outlier_check"},
      {member.status == MT_HEALTH_UNHEALTHY || member.status == MT_HEALTH_TIMEOUT,
       "/failed_eds_health"},
      {health.degraded, "/degraded_active_hc"},
      {member.status == MT_HEALTH_DEGRADED, "/degraded_eds_health"},
      {member.leaving, "/pending_dynamic_removal"},
      {health.unchecked, "/pending_active_hc"},
      {health.check_timed_out, "/active_hc_timeout"},
      {member.status == MT_HEALTH_DRAINING, "/eds_status_draining"}};
  std::string text;
  for (const auto& [is_set, name] : flags) text += is_set ? name : "";
  return text.empty() ? "healthy" : text;
}

void describe(const upstream::Cluster& cluster, std::string& text) {
  const upstream::ClusterSettings& settings = cluster.settings();
  auto line = [&](std::string_view subject, std::string_view fact, const auto& value) {
    text += io::printable(io::concat(settings.name, "::", subject, "::", fact, "::", value));
    text += '\n';
  };
  for (const bool high : {false, true}) {
    const char* priority = high ? "high_priority" : "default_priority";
    const upstream::Limits& limits = settings.limits[high];
    line(priority, "max_connections", limits.connections);
    line(priority, "max_pending_requests", limits.pending_requests);
    line(priority, "max_requests", limits.requests);
    line(priority, "max_retries", limits.retries);
  }

  for (const upstream::Member& member : cluster.roster().members) {
    const upstream::Endpoint& endpoint = *member.endpoint;
    const std::string& address = endpoint.address.text();
    for (uint32_t stat = 0; stat <= upstream::rq_total; ++stat)
      line(address, upstream::kEndpointStats[stat].name, endpoint.stats[stat].value());
    line(address, "hostname", endpoint.hostname);
    line(address, "health_flags", health_flags(member));
    line(address, "weight", member.weight);
    line(address, "region", member.locality->region);
    line(address, "zone", member.locality->zone);
    line(address, "sub_zone", member.locality->sub_zone);
    line(address, "priority", member.priority);
  }
}

const char* eds_status(mt_health_status status) {
  switch (status) {
    case MT_HEALTH_UNHEALTHY:
    case MT_HEALTH_TIMEOUT:
      return "UNHEALTHY";
    case MT_HEALTH_DRAINING:
      return "DRAINING";
    case MT_HEALTH_DEGRADED:
      return "DEGRADED";
    default:
      return "HEALTHY";
  }
}

// As in protobuf's JSON, a field that has its default value is left out.

Json health_json(const upstream::Member& member) {
  const upstream::Health& health = member.endpoint->health;
  const std::initializer_list<std::pair<bool, const char*>> flags{
      {health.failed_check, "failed_active_health_check"},
      {health.ejected, "failed_outlier_check"},
      {health.degraded, "failed_active_degraded_check"},
      {member.leaving, "pending_dynamic_removal"},
      {health.unchecked, "pending_active_hc"},
      {health.check_timed_out, "active_hc_timeout"}};
  Json json;
  for (const auto& [is_set, name] : flags) {
    if (is_set) json[name] = true;
  }
  json["eds_health_status"] = eds_status(member.status);
  return json;
}

Json host_json(const upstream::Member& member) {
  const upstream::Endpoint& endpoint = *member.endpoint;
  Json json{{"address", address_json(endpoint.address)}};
  for (uint32_t stat = 0; stat <= upstream::rq_total; ++stat) {
    Json metric{{"name", upstream::kEndpointStats[stat].name}};
    if (const auto value = endpoint.stats[stat].value()) metric["value"] = std::to_string(value);
    if (upstream::kEndpointStats[stat].kind == stats::Kind::gauge) metric["type"] = "GAUGE";
    json["stats"].push_back(std::move(metric));
  }
  json["health_status"] = health_json(member);
  json["weight"] = member.weight;
  if (!endpoint.hostname.empty()) json["hostname"] = endpoint.hostname;
  if (member.priority != 0) json["priority"] = member.priority;
  Json& locality = json["locality"] = Json::object();
  if (!member.locality->region.empty()) locality["region"] = member.locality->region;
  if (!member.locality->zone.empty()) locality["zone"] = member.locality->zone;
  if (!member.locality->sub_zone.empty()) locality["sub_zone"] = member.locality->sub_zone;
  return json;
}

Json cluster_json(const upstream::Cluster& cluster) {
  const upstream::ClusterSettings& settings = cluster.settings();
  Json json{{"name", settings.name}};
  for (const upstream::Member& member : cluster.roster().members)
    json["host_statuses"].push_back(host_json(member));
  for (const bool high : {false, true}) {
    const upstream::Limits& limits = settings.limits[high];
    Json thresholds{{"max_connections", limits.connections},
                    {"max_pending_requests", limits.pending_requests},
                    {"max_requests", limits.requests},
                    {"max_retries", limits.retries}};
    if (high) thresholds["priority"] = "HIGH";
    json["circuit_breakers"]["thresholds"].push_back(std::move(thresholds));
  }
  return json;
}

Response list(const upstream::ClusterManager& clusters, const Query& query) {
  std::vector<const upstream::Cluster*> all;
  for (const auto& [name, cluster] : clusters.active()) all.push_back(&*cluster);
  for (const auto& [name, cluster] : clusters.warming()) {
    if (!clusters.active().contains(name)) all.push_back(&*cluster);
  }
  if (query.get("format") == "json") {
    Json json = Json::object();
    for (const upstream::Cluster* cluster : all)
      json["cluster_statuses"].push_back(cluster_json(*cluster));
    return json_response(json);
  }
  Response response;
  for (const upstream::Cluster* cluster : all) describe(*cluster, response.body);
  return response;
}

}  // namespace

void add_cluster_pages(Pages& pages, const upstream::ClusterManager& clusters) {
  pages.push_back(
      {"/clusters", "clusters and their endpoints; ?format=json", Page::Effect::reads,
       on_main_thread([&clusters](const Query& query) { return list(clusters, query); })});
}

}  // namespace mortise::admin
