// Envoy's schema, from the descriptors that the build embeds.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include "config/value.hpp"

namespace mortise::config {

/// Null if the schema has no message with this full name.
const google::protobuf::Descriptor* find_message(std::string_view name);

std::unique_ptr<google::protobuf::Message> new_message(const google::protobuf::Descriptor& type);

/// One of a field's or oneof's options, or null. Envoy's options are extensions that libprotobuf
/// was not compiled with, so it keeps them as unknown fields.
const google::protobuf::UnknownField* find_option(const google::protobuf::UnknownFieldSet& options,
                                                  int number);

/// Whether the schema marks the value's field as a secret.
bool is_sensitive(const Value& value);

/// Whether the type is one of google.protobuf's wrappers of a single scalar.
bool is_wrapper(const google::protobuf::Descriptor& type);

/// Whether JSON spells the type otherwise than by its fields. In an Any, that spelling goes under
/// "value".
inline bool has_own_spelling(const google::protobuf::Descriptor& type) {
  return type.well_known_type() != google::protobuf::Descriptor::WELLKNOWNTYPE_UNSPECIFIED &&
         !is_wrapper(type);
}

/// A duration as protobuf's JSON mapping spells it.
std::string duration_text(int64_t seconds, int64_t nanoseconds);

}  // namespace mortise::config
