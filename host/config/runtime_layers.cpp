#include "config/runtime_layers.hpp"

#include <algorithm>

namespace mortise::config {

RuntimeLayers::RuntimeLayers(const Node& runtime) {
  for (const Node& node : runtime["layers"].items()) {
    const Layer layer{node["name"].string(), read_runtime_values(node["static_layer"]),
                      static_cast<bool>(node["admin_layer"])};
    if (std::ranges::count(layers_, layer.name, &Layer::name) != 0)
      node["name"].fail("an earlier layer has this name");
    if (layer.is_admin && std::ranges::any_of(layers_, &Layer::is_admin))
      node.fail("there can be only one admin layer");
    layers_.push_back(layer);
  }
  if (runtime && layers_.empty()) layers_.push_back({.is_admin = true});
  publish();
}

bool RuntimeLayers::modify(const std::map<std::string, std::string>& changes) {
  const auto admin = std::ranges::find_if(layers_, &Layer::is_admin);
  if (admin == layers_.end()) return false;
  for (const auto& [key, text] : changes) {
    admin->values.erase(key);
    if (!text.empty()) admin->values.emplace(key, RuntimeValue(text));
  }
  publish();
  return true;
}

void RuntimeLayers::replace(size_t index, RuntimeValues values) {
  layers_[index].values = std::move(values);
  publish();
}

void RuntimeLayers::publish() {
  RuntimeValues merged;
  for (const Layer& layer : layers_) {
    for (const auto& [key, value] : layer.values) merged.insert_or_assign(key, value);
  }
  key_count_ = merged.size();
  publish_runtime(std::move(merged));
}

}  // namespace mortise::config
