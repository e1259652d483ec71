#include "admin/pages.hpp"
#include "io/ask.hpp"
#include "io/text.hpp"
#include "upstream/cluster_manager.hpp"

namespace mortise::admin {
namespace {

void describe(const upstream::Cluster& cluster, std::string& text) {
  const upstream::ClusterSettings& settings = cluster.settings();
  auto line = [&](std::string_view subject, std::string_view fact, const auto& value) {
    text += io::printable(io::concat(settings.name, "::", subject, "::", fact, "::", value));
    text += '\n';
  };
  line("default_priority", "max_connections", settings.connections.limit());
  line("default_priority", "max_pending_requests", settings.pending_requests.limit());
  line("default_priority", "max_requests", settings.requests.limit());

  for (const auto& [endpoint, weight] : cluster.members()) {
    const std::string& address = endpoint->address.text();
    uint32_t index = 0;
    for (const stats::Definition& stat : upstream::endpoint_stat_definitions()) {
      line(address, stat.name, endpoint->stats[index++].value());
    }
    line(address, "hostname", endpoint->hostname);
    line(address, "health_flags", "healthy");
    line(address, "weight", weight);
  }
}

}  // namespace

void add_cluster_pages(Pages& pages, const upstream::ClusterManager& clusters) {
  auto list = [&clusters, main = io::Loop::current().mailbox()](const Query&) {
    return io::ask<Response>(*main, [&](auto answer) {
      Response response;
      for (const auto& [name, cluster] : clusters.clusters()) describe(*cluster, response.body);
      answer(std::move(response));
    });
  };
  pages.push_back({"/clusters", "clusters and their endpoints", Page::Effect::reads, list});
}

}  // namespace mortise::admin
