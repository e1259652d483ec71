// The %OPERATORS% of Envoy's format strings.
#pragma once

#include <functional>

#include "http/observe/stream_info.hpp"

namespace mortise::http {

struct Operator {
  /// Appends nothing if the value is missing.
  std::function<void(const StreamInfo&, std::string& output)> append;
  bool is_number = false;
};

/// Throws config::Error at `place` for an operator that is unknown, or has a bad argument.
Operator find_operator(const std::string& name, const std::string& argument,
                       const config::Node& place);

/// Appends the flags' names with commas between them, or "-".
void append_flags(uint64_t flags, std::span<const std::string_view> names, std::string& output);

std::string_view protocol_name(mt_protocol protocol);

}  // namespace mortise::http
