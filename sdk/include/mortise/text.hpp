// Conversions between the ABI's strings and C++'s.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "abi/base.h"

namespace mortise {

constexpr std::string_view view(mt_str text) { return {text.data, text.size}; }

constexpr mt_str str(std::string_view text) { return {text.data(), text.size()}; }

/// A number's decimal digits, without allocation.
class Digits {
 public:
  explicit Digits(uint64_t number)
      : size_(std::to_chars(digits_.begin(), digits_.end(), number).ptr - digits_.begin()) {}

  operator std::string_view() const { return {digits_.data(), size_}; }

 private:
  std::array<char, 20> digits_;
  size_t size_;
};

/// The number that all of `text` spells, with no plus sign or spaces.
template <typename Number = uint64_t>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error != std::errc() || end != last) return std::nullopt;
  return number;
}

/// `text` without the spaces and tabs around it.
constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

/// Removes and returns what comes before the first `separator`, which is dropped.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const size_t end = text.find(separator);
  const std::string_view piece = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return piece;
}

}  // namespace mortise
