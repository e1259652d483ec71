#include "config/scalars.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include <Poco/Base64Decoder.h>
#include <Poco/Exception.h>
#include <mortise/text.hpp>

#include "io/text.hpp"

namespace mortise::config {

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = io::to_lower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::optional<int64_t> parse_integer(const std::string& text) {
  char* end = nullptr;
  errno = 0;
  const int64_t integer = std::strtoll(text.c_str(), &end, 0);
  if (errno == 0 && !text.empty() && end == text.data() + text.size()) return integer;

  constexpr double kLargestExact = 9007199254740992.0;
  const std::optional<double> real = parse_real(text);
  if (!real || std::trunc(*real) != *real || std::abs(*real) > kLargestExact) return std::nullopt;
  return static_cast<int64_t>(*real);
}

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::optional<double> real = parse_number<double>(text);
  return real && std::isfinite(*real) ? real : std::nullopt;
}

std::optional<int64_t> parse_duration(std::string_view text) {
  constexpr uint64_t kSecond = 1'000'000'000;
  if (!text.ends_with('s') || text == "s" || text == ".s") return std::nullopt;
  text.remove_suffix(1);
  const std::string whole = io::concat('0', take_until(text, '.'));
  if (text.size() > 9) return std::nullopt;
  const auto seconds = parse_number(whole);
  const auto nanoseconds = parse_number(std::string(text).append(9 - text.size(), '0'));
  if (!seconds || !nanoseconds) return std::nullopt;
  return std::min(*seconds, INT64_MAX / kSecond - 1) * kSecond + *nanoseconds;
}

std::optional<std::string> parse_base64(const std::string& text) {
  // Protobuf's JSON mapping takes either alphabet, with or without padding.
  std::string standard = text;
  std::erase_if(standard, [](char c) { return c == ' ' || c == '\n' || c == '\r'; });
  std::ranges::replace(standard, '-', '+');
  std::ranges::replace(standard, '_', '/');
  standard.append((4 - standard.size() % 4) % 4, '=');
  std::istringstream encoded(standard);
  Poco::Base64Decoder decoder(encoded);
  try {
    return std::string(std::istreambuf_iterator<char>(decoder), {});
  } catch (const Poco::DataFormatException&) {
    return std::nullopt;
  }
}

}  // namespace mortise::config
