// Config in protobuf's binary form.
#pragma once

#include "config/value.hpp"

namespace mortise::config {

enum class Anys : uint8_t {
  unpacked,
  /// Each is left as a message with `type_url` and `value`.
  packed
};

/// A serialized message of the schema's `type`, as the tree that `parse` would give for its JSON.
/// Errors begin with `origin`. Throws Error.
std::unique_ptr<Value> decode(std::string_view type, std::string_view bytes,
                              const std::string& origin, Anys anys = Anys::unpacked);

/// Serializes a message of the schema's `type` from its JSON. Throws Error.
std::string encode(std::string_view type, const std::string& json);

}  // namespace mortise::config
