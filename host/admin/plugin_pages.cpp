#include "admin/json.hpp"
#include "admin/pages.hpp"
#include "plugin/refusal.hpp"
#include "plugin/reloader.hpp"

namespace mortise::admin {
namespace {

using plugin::GenerationRecord;
using plugin::Refusal;

Json describe_generation(const GenerationRecord& record, std::string_view state) {
  return {{"generation", record.number},
          {"version", record.declaration.version},
          {"hash", record.hash},
          {"state", state}};
}

Json describe_factories(const plugin::Declaration& declaration) {
  Json factories = Json::array();
  for (const auto& [interface, name, type_url] : declaration.factories) {
    factories.push_back(
        {{"interface", interface},
         {"name", name},
         {"type_urls", type_url.empty() ? Json::array() : Json::array({type_url})}});
  }
  return factories;
}

Json describe_plugin(const std::string& name, const plugin::PluginStatus& plugin) {
  Json generations = Json::array();
  for (const auto& [record, pins] : plugin.retired) {
    const bool resident = record.state == GenerationRecord::State::resident;
    Json& entry =
        generations.emplace_back(describe_generation(record, resident ? "resident" : "draining"));
    entry["pins"] = {{"streams", pins.streams}, {"connections", pins.connections}};
  }
  if (plugin.active) generations.push_back(describe_generation(*plugin.active, "active"));

  const GenerationRecord& newest = plugin.active ? *plugin.active : plugin.retired.back().record;
  return {{"name", name},
          {"version", newest.declaration.version},
          {"file", newest.file},
          {"hash", newest.hash},
          {"generation", newest.number},
          {"in_use", plugin.in_use},
          {"factories", describe_factories(newest.declaration)},
          {"generations", generations}};
}

Json describe_report(const plugin::ReloadReport& report) {
  Json changed = Json::array();
  for (const auto& [name, action, generation, version] : report.changed) {
    changed.push_back(
        {{"name", name}, {"action", action}, {"generation", generation}, {"version", version}});
  }
  return {{"changed", changed}, {"unchanged", report.unchanged}, {"message", report.summary()}};
}

/// A misspelt `name` must not widen a reload to every plugin, so unknown parameters are refused.
template <typename Change>
Response attempt(const Query& query, const Change& change) {
  for (const auto& [parameter, value] : query) {
    if (parameter != "force" && (parameter != "name" || value.empty())) {
      return json_response({{"error", "the parameters are name=PLUGIN and force"}}, 400);
    }
  }
  try {
    return json_response(describe_report(change()));
  } catch (const Refusal& refusal) {
    const int status = refusal.kind == Refusal::Kind::unknown_plugin ? 404
                       : refusal.kind == Refusal::Kind::conflict     ? 409
                                                                     : 422;
    return json_response({{"error", refusal.what()}}, status);
  }
}

}  // namespace

void add_plugin_pages(Pages& pages, plugin::Reloader& reloader) {
  auto list = [&reloader](const Query&) {
    Json plugins = Json::array();
    for (const auto& [name, plugin] : reloader.status()) {
      plugins.push_back(describe_plugin(name, plugin));
    }
    return json_response({{"plugins", plugins}});
  };
  auto reload = [&reloader](const Query& query) {
    return attempt(query, [&] {
      return reloader.reload({.name = query.get("name"), .force = query.has("force")});
    });
  };
  auto rollback = [&reloader](const Query& query) {
    if (!query.contains("name")) return json_response({{"error", "name=PLUGIN is required"}}, 400);
    return attempt(query, [&] { return reloader.rollback(query.get("name")); });
  };
  pages.push_back({"/plugins", "plugins and their generations", Page::Effect::reads, list});
  pages.push_back({"/plugins/reload", "load new and changed plugins; ?name=PLUGIN&force",
                   Page::Effect::changes, reload});
  pages.push_back({"/plugins/rollback", "return to the previous generation; ?name=PLUGIN",
                   Page::Effect::changes, rollback});
}

}  // namespace mortise::admin
