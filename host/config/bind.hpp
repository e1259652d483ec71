#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "config/value.hpp"

namespace mortise::config {

/// Reads YAML or JSON as the schema's message `type`. Throws Error for what does not fit it.
///
/// An Any of a type that the schema lacks, like a TypedStruct, is kept free-form for the plugin
/// that claims that type.
std::unique_ptr<Value> parse(std::string_view text, const std::string& file, std::string_view type);

/// Merges as protobuf does: lists are joined, messages merged, and the rest replaced.
void merge(Value& into, Value& from);

}  // namespace mortise::config
