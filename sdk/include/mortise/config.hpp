// Reading an extension's config. See abi/config.h for the rules.
#pragma once

#include <chrono>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "host.hpp"

namespace mortise {

/// A node of the config, or the absence of one. Valid only while configuring, so copy what you
/// keep. A field that is set and never fetched makes the host refuse the config.
class Config {
 public:
  explicit Config(const mt_config* node) : node_(node) {}

  explicit operator bool() const { return node_ != nullptr; }
  const mt_config* raw() const { return node_; }

  Config operator[](std::string_view field) const {
    return Config(services.config->field(node_, str(field)));
  }

  /// The items of a list, or the entries of a map.
  std::vector<Config> items() const {
    const size_t count = services.config->count(node_);
    std::vector<Config> items;
    items.reserve(count);
    for (size_t i = 0; i < count; ++i) items.emplace_back(services.config->item(node_, i));
    return items;
  }

  std::string key() const { return std::string(view(services.config->key(node_))); }

  std::string string(std::string_view fallback = {}) const {
    return std::string(view(services.config->string(node_, str(fallback))));
  }
  int64_t integer(int64_t fallback = 0) const { return services.config->integer(node_, fallback); }
  double number(double fallback = 0) const { return services.config->number(node_, fallback); }
  bool boolean(bool fallback = false) const { return services.config->boolean(node_, fallback); }

  std::chrono::milliseconds duration(std::chrono::milliseconds fallback = {}) const {
    return std::chrono::milliseconds(services.config->milliseconds(node_, fallback.count()));
  }

  std::string json() const { return std::string(view(services.config->json(node_))); }

  /// The full name of this message's type, or of what this Any holds.
  std::string type() const { return std::string(view(services.config->type(node_))); }
  /// The bytes of this DataSource.
  std::string data_source() const { return std::string(view(services.config->data_source(node_))); }

  /// Accepts all that is under this node. It is for data, and for fields that have no effect here.
  void ignore() const {
    if (node_) services.config->json(node_);
  }

  /// Refuses the config with a message that the host puts after this node's file, line and path.
  [[noreturn]] void reject(const std::string& message) const {
    services.config->reject(node_, str(message));
    throw std::invalid_argument(message);
  }

 private:
  const mt_config* node_;
};

/// What an extension's settings are constructed from.
struct Setup {
  Config config;
  std::string stat_prefix;
};

}  // namespace mortise
