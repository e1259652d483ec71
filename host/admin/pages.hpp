// The admin interface's pages, by topic. Call these on the main thread.
#pragma once

#include "admin/page.hpp"

namespace mortise::config {
class RuntimeLayers;
struct Value;
}  // namespace mortise::config
namespace mortise::io {
class Workers;
}
namespace mortise::net {
class ListenerManager;
}
namespace mortise::plugin {
class Reloader;
}
namespace mortise::stats {
class View;
}
namespace mortise::upstream {
class ClusterManager;
}

namespace mortise::xds {
class Client;
class DynamicConfig;
}  // namespace mortise::xds

namespace mortise::admin {

struct ConfigHolders {
  const config::Value& bootstrap;
  const upstream::ClusterManager& clusters;
  const net::ListenerManager& listeners;
  const xds::Client& client;
  const xds::DynamicConfig& dynamic;
};

void add_config_pages(Pages& pages, const ConfigHolders& holders);

void add_runtime_pages(Pages& pages, config::RuntimeLayers& runtime);
void add_listener_pages(Pages& pages, net::ListenerManager& listeners, io::Workers& workers);
void add_stats_pages(Pages& pages, const stats::View& view);
void add_cluster_pages(Pages& pages, const upstream::ClusterManager& clusters);
void add_plugin_pages(Pages& pages, plugin::Reloader& reloader);

}  // namespace mortise::admin
