#pragma once

#include <stdexcept>
#include <string>

namespace mortise::plugin {

/// Why a plugin was not loaded. Nothing has changed.
class Refusal : public std::runtime_error {
 public:
  enum class Kind { bad_candidate, unknown_plugin, conflict };

  explicit Refusal(const std::string& message, Kind kind = Kind::bad_candidate)
      : std::runtime_error(message), kind(kind) {}

  Kind kind;
};

}  // namespace mortise::plugin
