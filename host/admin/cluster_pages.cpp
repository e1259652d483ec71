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

}  // namespace

void add_cluster_pages(Pages& pages, const upstream::ClusterManager& clusters) {
  pages.push_back({"/clusters", "clusters and their endpoints", Page::Effect::reads,
                   on_main_thread([&clusters](const Query&) {
                     Response response;
                     for (const auto& [name, cluster] : clusters.active())
                       describe(*cluster, response.body);
                     for (const auto& [name, cluster] : clusters.warming()) {
                       if (!clusters.active().contains(name)) describe(*cluster, response.body);
                     }
                     return response;
                   })});
}

}  // namespace mortise::admin
