#include "plugin/catalog.hpp"

#include "config/value.hpp"
#include "io/text.hpp"
#include "plugin/refusal.hpp"

namespace mortise::plugin {

Catalog::Catalog(Plugins plugins) : plugins_(std::move(plugins)) {
  auto add = [](Index& index, std::string_view key, const FactoryRef& entry) {
    const auto [existing, added] = index.try_emplace({entry.factory->interface, key}, entry);
    if (added) return;
    throw Refusal(io::concat("name clash: ", existing->second.generation->record()->file, " and ",
                             entry.generation->record()->file, " both provide ", io::quote(key)));
  };
  for (const auto& [name, generation] : plugins_) {
    for (const mt_factory& factory : generation->factories()) {
      add(names_, factory.name, {generation, &factory});
      if (factory.type_url)
        add(types_, config::type_name(factory.type_url), {generation, &factory});
    }
  }
}

GenerationPtr Catalog::plugin(std::string_view name) const {
  const auto found = plugins_.find(name);
  return found == plugins_.end() ? nullptr : found->second;
}

FactoryRef Catalog::by_type(std::string_view interface, std::string_view type) const {
  const auto found = types_.find({interface, type});
  return found == types_.end() ? FactoryRef() : found->second;
}

FactoryRef Catalog::by_name(std::string_view interface, std::string_view name) const {
  const auto found = names_.find({interface, name});
  return found == names_.end() ? FactoryRef() : found->second;
}

std::vector<std::string> Catalog::known(std::string_view interface) const {
  std::vector<std::string> known;
  for (const Index* index : {&types_, &names_}) {
    for (const auto& [key, entry] : *index) {
      if (key.first == interface) known.emplace_back(key.second);
    }
  }
  return known;
}

}  // namespace mortise::plugin
