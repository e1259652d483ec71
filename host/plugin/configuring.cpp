#include "plugin/configuring.hpp"

#include <mortise/text.hpp>

namespace mortise::plugin {
namespace {

using config::Node;

/// Applies one of Node's getters, with the plugin's fallback.
template <auto Getter, typename T>
T get(const mt_config* node, T fallback) {
  return Configuring::attempt(fallback, [&](auto&) { return (node_of(node).*Getter)(fallback); });
}

const mt_config* field(const mt_config* node, mt_str name) {
  return Configuring::attempt<const mt_config*>(
      nullptr, [&](auto&) { return handle_of(node_of(node)[view(name)]); });
}

mt_str string(const mt_config* node, mt_str fallback) {
  if (node == nullptr) return fallback;
  return Configuring::attempt(fallback,
                              [&](Configuring& call) { return call.hold(node_of(node).string()); });
}

mt_str json(const mt_config* node) {
  const mt_str empty = str("{}");
  if (node == nullptr) return empty;
  return Configuring::attempt(empty, [&](Configuring& call) {
    node_of(node).accept();
    return call.hold(config::to_json(*node_of(node).value()));
  });
}

mt_str data_source(const mt_config* node) {
  return Configuring::attempt(mt_str{}, [&](Configuring& call) {
    return call.hold(config::read_data_source(node_of(node)));
  });
}

void reject(const mt_config* node, mt_str message) {
  Configuring::attempt(
      false, [&](const Configuring& call) -> bool { call.blame(node).fail(view(message)); });
}

}  // namespace

Configuring::Configuring(config::Node place) : place(place) { current_ = this; }

Configuring::~Configuring() { current_ = nullptr; }

mt_str Configuring::hold(std::string text) { return str(strings_.emplace_back(std::move(text))); }

const mt_config_service kConfigService{
    .size = sizeof(mt_config_service),
    .field = field,
    .count = [](const mt_config* node) { return node_of(node).count(); },
    .item = [](const mt_config* node,
               size_t index) { return handle_of(node_of(node).item(index)); },
    .key = [](const mt_config* node) { return str(node_of(node).key()); },
    .string = string,
    .integer = get<&Node::integer>,
    .number = get<&Node::number>,
    .boolean = get<&Node::boolean>,
    .milliseconds = get<&Node::milliseconds>,
    .json = json,
    .reject = reject,
    .type = [](const mt_config* node) { return str(node_of(node).message_type()); },
    .data_source = data_source,
};

}  // namespace mortise::plugin
