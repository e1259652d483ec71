#include "admin/json.hpp"
#include "admin/pages.hpp"
#include "config/runtime_layers.hpp"
#include "stats/stats.hpp"

namespace mortise::admin {
namespace {

using config::RuntimeLayers;

Response list(const RuntimeLayers& runtime) {
  const std::vector<RuntimeLayers::Layer>& layers = runtime.layers();
  Json names = Json::array();
  std::map<std::string, Json> entries;
  for (size_t i = 0; i < layers.size(); ++i) {
    names.push_back(layers[i].name);
    for (const auto& [key, value] : layers[i].values) {
      Json& entry = entries[key];
      entry["final_value"] = value.text;
      if (!entry.contains("layer_values"))
        entry["layer_values"] = std::vector<std::string>(layers.size());
      entry["layer_values"][i] = value.text;
    }
  }
  return json_response({{"layers", names}, {"entries", entries}});
}

void update_stats(const RuntimeLayers& runtime) {
  auto set = [](const char* name, int64_t value) {
    stats::set(stats::named(name, stats::Kind::gauge), value);
  };
  set("runtime.num_layers", std::ssize(runtime.layers()));
  set("runtime.num_keys", static_cast<int64_t>(runtime.key_count()));
  set("runtime.admin_overrides_active",
      std::ranges::count_if(runtime.layers(), [](const auto& layer) {
        return layer.is_admin && !layer.values.empty();
      }));
}

Response modify(RuntimeLayers& runtime, const Query& query) {
  if (query.empty())
    return {400, "Give the changes as ?key=value&key=value. An empty value clears its key.\n"};
  if (!runtime.modify(query)) return {503, "layered_runtime has no admin_layer.\n"};
  update_stats(runtime);
  return {200, "OK\n"};
}

}  // namespace

void add_runtime_pages(Pages& pages, RuntimeLayers& runtime) {
  update_stats(runtime);
  pages.push_back({"/runtime", "the runtime's layers and values", Page::Effect::reads,
                   on_main_thread([&runtime](const Query&) { return list(runtime); })});
  pages.push_back(
      {"/runtime_modify", "set values in the admin layer; ?KEY=VALUE", Page::Effect::changes,
       on_main_thread([&runtime](const Query& query) { return modify(runtime, query); })});
}

}  // namespace mortise::admin
