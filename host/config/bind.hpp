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

/// The same for the text of a file.
std::unique_ptr<Value> parse_file(const std::string& path, std::string_view type);

bool is_typed_struct(std::string_view type);

/// Turns a decoded Any that holds a TypedStruct into the message that the struct spells.
void unpack_typed_struct(Value& any);

/// Merges as protobuf does: lists are joined, messages merged, and the rest replaced.
void merge(Value& into, Value& from);

}  // namespace mortise::config
