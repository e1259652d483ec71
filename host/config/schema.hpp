// Envoy's schema, from the descriptors that the build embeds.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <google/protobuf/descriptor.h>

#include "config/value.hpp"

namespace mortise::config {

/// Null if the schema has no message with this full name.
const google::protobuf::Descriptor* find_message(std::string_view name);

/// A serialized message as a tree, or null if the bytes are malformed.
std::unique_ptr<Value> decode(const google::protobuf::Descriptor& type, const std::string& bytes);

/// Whether the type is one of google.protobuf's wrappers of a single scalar.
bool is_wrapper(const google::protobuf::Descriptor& type);

/// A duration as protobuf's JSON mapping spells it.
std::string duration_text(int64_t seconds, int64_t nanoseconds);

}  // namespace mortise::config
