#include "http/observe/time_format.hpp"

#include <re2/re2.h>

#include <array>
#include <ctime>

#include "mortise/text.hpp"

namespace mortise::http {
namespace {

struct Spelt {
  uint64_t serial = 0;
  std::time_t second = 0;
  std::string text;
};

std::string spell(std::string pattern, std::time_t second) {
  // strftime would work this one out in the local time zone.
  RE2::GlobalReplace(&pattern, "((?:^|[^%])(?:%%)*)%s", "\\1" + std::to_string(second));
  std::tm parts{};
  gmtime_r(&second, &parts);
  std::array<char, 256> text;
  return {text.data(), std::strftime(text.data(), text.size(), pattern.c_str(), &parts)};
}

}  // namespace

TimeFormat::TimeFormat(std::string_view pattern) {
  static uint64_t last_serial = 0;
  static const RE2 kFraction(R"(((?:[^%]|%.)*?)%(?:([1-9]?)f|E([1-9*])([Sf])))");
  if (pattern.empty()) pattern = "%Y-%m-%dT%H:%M:%S.%3fZ";
  re2::StringPiece rest(pattern.data(), pattern.size());
  std::string before;
  std::string digits;
  std::string extended_digits;
  std::string extended_kind;
  while (RE2::Consume(&rest, kFraction, &before, &digits, &extended_digits, &extended_kind)) {
    if (extended_kind == "S") before += "%S.";
    pieces_.push_back(
        {before, parse_number<size_t>(digits + extended_digits).value_or(9), ++last_serial});
  }
  if (!rest.empty()) pieces_.push_back({std::string(rest), 0, ++last_serial});
}

void TimeFormat::append(uint64_t microseconds_since_1970, std::string& output) const {
  thread_local std::vector<Spelt> cache(16);
  const auto second = static_cast<std::time_t>(microseconds_since_1970 / 1'000'000);
  // The leading 1 keeps the zeros.
  const Digits nanoseconds(1'000'000'000 + microseconds_since_1970 % 1'000'000 * 1000);
  for (const Piece& piece : pieces_) {
    Spelt& spelt = cache[piece.serial % cache.size()];
    if (spelt.serial != piece.serial || spelt.second != second)
      spelt = {piece.serial, second, spell(piece.pattern, second)};
    output += spelt.text;
    output += std::string_view(nanoseconds).substr(1, piece.fraction_digits);
  }
}

}  // namespace mortise::http
