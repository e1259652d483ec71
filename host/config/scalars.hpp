// The spellings of scalars that people use in YAML and JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mortise::config {

std::optional<bool> parse_boolean(std::string_view text);

/// Decimal, hexadecimal or octal, or a whole number written as a fraction such as 1e9.
std::optional<int64_t> parse_integer(const std::string& text);

std::optional<double> parse_real(std::string_view text);

/// Seconds with the suffix "s", as nanoseconds. One too long to hold becomes the longest.
std::optional<int64_t> parse_duration(std::string_view text);

std::optional<std::string> parse_base64(const std::string& text);

}  // namespace mortise::config
