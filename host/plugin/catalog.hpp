#pragma once

#include <map>
#include <string>
#include <string_view>

#include "plugin/generation.hpp"

namespace mortise::plugin {

/// A factory, and the generation that keeps it valid.
struct FactoryRef {
  explicit operator bool() const { return factory != nullptr; }

  GenerationPtr generation;
  const mt_factory* factory = nullptr;
};

/// One generation of each plugin, and their factories. A reload builds a new one.
class Catalog {
 public:
  using Plugins = std::map<std::string, GenerationPtr, std::less<>>;

  Catalog() = default;

  /// Throws Refusal if two factories of one interface share a name or a type.
  explicit Catalog(Plugins plugins);

  const Plugins& plugins() const { return plugins_; }
  GenerationPtr plugin(std::string_view name) const;

  /// `type` is a full message name.
  FactoryRef by_type(std::string_view interface, std::string_view type) const;
  FactoryRef by_name(std::string_view interface, std::string_view name) const;

  /// The types and names that the interface's factories go by, for suggestions.
  std::vector<std::string> known(std::string_view interface) const;

 private:
  using Index = std::map<std::pair<std::string_view, std::string_view>, FactoryRef>;

  Plugins plugins_;
  Index types_;
  Index names_;
};

}  // namespace mortise::plugin
