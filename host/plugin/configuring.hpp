#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <mortise/abi/config.h>

#include "config/node.hpp"

namespace mortise::plugin {

inline config::Node node_of(const mt_config* handle) {
  return config::Node(reinterpret_cast<const config::Value*>(handle));
}

inline const mt_config* handle_of(const config::Node& node) {
  return reinterpret_cast<const mt_config*>(node.value());
}

/// One call of a factory's `configure`, as the services that it calls see it.
class Configuring {
 public:
  /// `place` is blamed for what is rejected without a node.
  explicit Configuring(config::Node place);
  Configuring(const Configuring&) = delete;
  Configuring& operator=(const Configuring&) = delete;
  ~Configuring();

  /// Returns `read(Configuring&)`. If that throws, the config is rejected and the result is
  /// `fallback`, as it is outside a `configure`. No exception reaches the plugin.
  template <typename Result, typename Read>
  static Result attempt(Result fallback, const Read& read) noexcept {
    if (current_ == nullptr) return fallback;
    try {
      return read(*current_);
    } catch (const std::exception& error) {
      if (!current_->rejection) current_->rejection = error.what();
      return fallback;
    }
  }

  /// Keeps a string until `configure` returns.
  mt_str hold(std::string text);

  /// The node, or the place to blame for lack of one.
  config::Node blame(const mt_config* node) const { return node ? node_of(node) : place; }

  config::Node place;
  std::optional<std::string> rejection;

  /// What services have built for the plugin. It lives as long as the plugin's config object.
  std::vector<std::shared_ptr<const void>> attachments;

 private:
  static inline constinit thread_local Configuring* current_ = nullptr;
  std::deque<std::string> strings_;
};

/// For a service that builds a `T` for the plugin that is being configured. Returns it as the ABI's
/// opaque `Handle`, or null if `build` threw, which rejects the config.
template <typename Handle, typename Build>
const Handle* attach(const Build& build) {
  return Configuring::attempt<const Handle*>(nullptr, [&](Configuring& call) {
    return static_cast<const Handle*>(call.attachments.emplace_back(build(call)).get());
  });
}

/// The same for a `T` that is made from one node. It is null if that is.
template <typename T, typename Handle>
const Handle* compile(const mt_config* node) {
  if (node == nullptr) return nullptr;
  return attach<Handle>([&](Configuring&) { return std::make_shared<T>(node_of(node)); });
}

extern const mt_config_service kConfigService;

}  // namespace mortise::plugin
