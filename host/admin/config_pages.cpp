#include <Poco/DateTimeFormatter.h>

#include "admin/json.hpp"
#include "admin/pages.hpp"
#include "io/ask.hpp"
#include "xds/dynamic_config.hpp"

namespace mortise::admin {
namespace {

using config::ResourcePtr;
using config::ResourceType;
using Resources = std::vector<ResourcePtr>;

std::string time_text(config::Time time) {
  const Poco::Timestamp stamp(
      std::chrono::duration_cast<std::chrono::microseconds>(time.time_since_epoch()).count());
  return Poco::DateTimeFormatter::format(stamp, "%Y-%m-%dT%H:%M:%S.%iZ");
}

Json describe(const xds::Warming& warming) {
  Json awaits = Json::array();
  for (const config::Awaited& one : warming.awaits) {
    awaits.push_back({{"what", one.what},
                      {"name", one.name},
                      {"server", one.server},
                      {"since", time_text(one.since)},
                      {"deadline", one.deadline ? Json(time_text(*one.deadline)) : Json()},
                      {"near_misses", one.near_misses}});
  }
  return {{"kind", warming.kind}, {"name", warming.name}, {"awaits", awaits}};
}

/// What the main thread hands over. Resources never change, so an admin thread can write them out.
struct Inventory {
  Resources static_clusters, active_clusters, warming_clusters;
  Resources static_listeners, active_listeners, warming_listeners, draining_listeners;
  xds::Holdings clusters, listeners, endpoints, routes, secrets;
};

Inventory take_inventory(const ConfigHolders& holders, bool with_endpoints) {
  Inventory all;
  for (const auto& [name, cluster] : holders.clusters.active())
    (holders.clusters.is_static(name) ? all.static_clusters : all.active_clusters)
        .push_back(cluster->resource());
  for (const auto& [name, cluster] : holders.clusters.warming())
    (holders.clusters.is_static(name) ? all.static_clusters : all.warming_clusters)
        .push_back(cluster->resource());
  for (const auto& entry : holders.listeners.entries()) {
    if (entry.active)
      (entry.is_static ? all.static_listeners : all.active_listeners)
          .push_back(entry.active->resource());
    if (entry.warming)
      (entry.is_static ? all.static_listeners : all.warming_listeners)
          .push_back(entry.warming->resource());
  }
  for (const auto& draining : holders.listeners.draining())
    all.draining_listeners.push_back(draining.listener->resource());
  if (with_endpoints) all.endpoints = holders.client.holdings(ResourceType::endpoints);
  all.clusters = holders.client.holdings(ResourceType::cluster);
  all.listeners = holders.client.holdings(ResourceType::listener);
  all.routes = holders.client.holdings(ResourceType::routes);
  all.secrets = holders.client.holdings(ResourceType::secret);
  return all;
}

Json redacted(const config::Value& tree) {
  return Json::parse(config::to_json(tree, config::Secrets::redacted));
}

Json describe(const config::Resource& resource, ResourceType type, const char* field) {
  Json content{{"@type", xds::type_of(type).url()}};
  content.update(redacted(*resource.tree));
  Json entry = Json::object();
  if (type == ResourceType::secret) entry["name"] = resource.name;
  if (!resource.version.empty()) entry["version_info"] = resource.version;
  entry[field] = std::move(content);
  entry["last_updated"] = time_text(resource.received);
  return entry;
}

/// One of the messages of envoy.admin.v3 that make up a dump.
Json section(std::string_view name, ResourceType type, const char* field,
             std::initializer_list<std::pair<const char*, const Resources&>> lists) {
  Json dump{{"@type", io::concat("type.googleapis.com/envoy.admin.v3.", name, "ConfigDump")}};
  for (const auto& [list, resources] : lists) {
    for (const ResourcePtr& resource : resources)
      dump[list].push_back(describe(*resource, type, field));
  }
  return dump;
}

Json listeners_section(const Inventory& all) {
  Json dump = section("Listeners", ResourceType::listener, "listener",
                      {{"static_listeners", all.static_listeners}});
  std::map<std::string, Json> dynamic;
  auto add = [&](const char* state, const Resources& resources) {
    for (const ResourcePtr& resource : resources) {
      dynamic[resource->name]["name"] = resource->name;
      dynamic[resource->name][state] = describe(*resource, ResourceType::listener, "listener");
    }
  };
  add("active_state", all.active_listeners);
  add("warming_state", all.warming_listeners);
  add("draining_state", all.draining_listeners);
  for (const auto& [name, rejection] : all.listeners.rejections) {
    dynamic[name]["name"] = name;
    dynamic[name]["error_state"] = {{"version_info", rejection.version},
                                    {"details", rejection.details},
                                    {"last_update_attempt", time_text(rejection.time)}};
  }
  if (!all.listeners.version.empty()) dump["version_info"] = all.listeners.version;
  for (auto& [name, states] : dynamic) dump["dynamic_listeners"].push_back(std::move(states));
  return dump;
}

Response dump_config(const config::Value& bootstrap, const Inventory& all, const Query& query) {
  Json configs = Json::array();
  configs.push_back({{"@type", "type.googleapis.com/envoy.admin.v3.BootstrapConfigDump"},
                     {"bootstrap", redacted(bootstrap)}});
  configs.push_back(section("Clusters", ResourceType::cluster, "cluster",
                            {{"static_clusters", all.static_clusters},
                             {"dynamic_active_clusters", all.active_clusters},
                             {"dynamic_warming_clusters", all.warming_clusters}}));
  if (!all.clusters.version.empty()) configs.back()["version_info"] = all.clusters.version;
  if (query.has("include_eds"))
    configs.push_back(section("Endpoints", ResourceType::endpoints, "endpoint_config",
                              {{"dynamic_endpoint_configs", all.endpoints.resources}}));
  configs.push_back(listeners_section(all));
  configs.push_back(section("Routes", ResourceType::routes, "route_config",
                            {{"dynamic_route_configs", all.routes.resources}}));
  configs.push_back(section("Secrets", ResourceType::secret, "secret",
                            {{"dynamic_active_secrets", all.secrets.resources}}));
  for (const std::string& name : all.secrets.awaited)
    configs.back()["dynamic_warming_secrets"].push_back(
        {{"name", name}, {"version_info", "uninitialized"}});
  if (const std::string list = query.get("resource"); !list.empty()) {
    const auto holder =
        std::ranges::find_if(configs, [&](const Json& one) { return one.contains(list); });
    configs = holder == configs.end() ? Json::array() : Json((*holder)[list]);
  }
  return json_response({{"configs", std::move(configs)}});
}

}  // namespace

void add_config_pages(Pages& pages, const ConfigHolders& holders) {
  const auto main = io::Loop::current().mailbox();
  pages.push_back(
      {"/warming", "what is not warm, and what it awaits", Page::Effect::reads,
       [holders, main](const Query&) {
         Json list = Json::array();
         for (const xds::Warming& one : io::ask<std::vector<xds::Warming>>(
                  *main, [&](const auto& answer) { answer(holders.dynamic.warming()); }))
           list.push_back(describe(one));
         return json_response({{"warming", list}});
       }});
  pages.push_back({"/config_dump", "the config, without secrets; ?include_eds&resource=",
                   Page::Effect::reads, [holders, main](const Query& query) {
                     const auto all = io::ask<Inventory>(*main, [&](const auto& answer) {
                       answer(take_inventory(holders, query.has("include_eds")));
                     });
                     return dump_config(holders.bootstrap, all, query);
                   }});
}

}  // namespace mortise::admin
