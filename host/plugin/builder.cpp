#include "plugin/builder.hpp"

#include <algorithm>

#include "io/text.hpp"
#include "io/workers.hpp"

namespace mortise::plugin {

InstancePtr Builder::extension(std::string_view interface, const config::Node& message,
                               std::string_view stat_prefix) {
  const config::Node name = message["name"];
  const config::Node any = message["typed_config"];
  if (!any.type().empty()) return typed(interface, any, stat_prefix);
  expect_factory(interface, name.string(), name);
  return named(interface, name.string(), any, stat_prefix);
}

InstancePtr Builder::typed(std::string_view interface, const config::Node& any,
                           std::string_view stat_prefix) {
  return claimed(interface, any, any, stat_prefix);
}

InstancePtr Builder::named(std::string_view interface, std::string_view name,
                           const config::Node& config, std::string_view stat_prefix) {
  expect_factory(interface, name, config);
  return instantiate(catalog_.by_name(interface, name), config, stat_prefix);
}

InstancePtr Builder::claimed(std::string_view interface, const config::Node& any,
                             const config::Node& config, std::string_view stat_prefix) {
  const FactoryRef factory = catalog_.by_type(interface, any.type());
  if (!factory) any.fail_type(not_found(interface, any.type()));
  return instantiate(factory, config, stat_prefix);
}

void Builder::expect_factory(std::string_view interface, std::string_view name,
                             const config::Node& place) const {
  if (!catalog_.by_name(interface, name)) place.fail(not_found(interface, name));
}

void Builder::require(bool is_complete, const Instance& instance, const config::Node& place) {
  if (is_complete) return;
  place.fail(io::concat("the plugin ", instance.generation().name(), " leaves out a function that ",
                        instance.factory().interface, " requires"));
}

InstancePtr Builder::instantiate(const FactoryRef& factory, const config::Node& config,
                                 std::string_view stat_prefix) {
  const Instances::key_type key{
      config.value(),
      io::concat(factory.factory->interface, factory.factory->name, config ? "" : stat_prefix)};
  InstancePtr& instance = built_[key];
  if (instance) return instance;

  const auto previous = previous_.find(key);
  if (previous != previous_.end() && &previous->second->factory() == factory.factory) {
    return instance = previous->second;
  }
  instance = Instance::create(factory, config, stat_prefix);
  if (previous != previous_.end()) {
    // The tree still shows these as read, by the generation that is leaving.
    for (const config::Value* value : previous->second->reads()) {
      if (!std::ranges::binary_search(instance->reads(), value)) {
        throw value->error("the new version does not read this field");
      }
    }
  }
  return instance;
}

std::string Builder::not_found(std::string_view interface, std::string_view wanted) const {
  // "mortise.http_filter/1" reads as "http filter".
  std::string kind(interface.substr(0, interface.find('/')).substr(interface.find('.') + 1));
  std::ranges::replace(kind, '_', ' ');
  return io::concat("no plugin provides the ", kind, ' ', io::quote(wanted),
                    io::suggestion(wanted, catalog_.known(interface)));
}

}  // namespace mortise::plugin
