#include "io/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <system_error>
#include <vector>

#include <mortise/abi/headers.h>

namespace mortise::io {
namespace {

constexpr size_t kLongestQuote = 200;

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (mt_lower(letter) == mt_lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string join(std::span<const std::string> pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) text += separator;
    text += piece;
  }
  return text;
}

std::string real_text(double number) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.begin(), text.end(), number).ptr};
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), mt_lower);
  return lower;
}

std::string printable(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x20 && byte != 0x7f) {
      escaped += c;
    } else {
      escaped += {'\\', 'x', kHex[byte >> 4], kHex[byte & 15]};
    }
  }
  return escaped;
}

std::string quote(std::string_view text) {
  return concat('"', printable(text.substr(0, kLongestQuote)),
                text.size() > kLongestQuote ? "...\"" : "\"");
}

std::string suggestion(std::string_view name, std::span<const std::string> candidates) {
  if (name.size() > kLongestQuote) return "";
  // Long names share long prefixes, so the allowance is capped.
  size_t nearest = std::clamp<size_t>(name.size() / 3, 2, 4) + 1;
  const std::string* best = nullptr;
  for (const std::string& candidate : candidates) {
    const size_t distance = edit_distance(name, candidate);
    if (distance < nearest && distance < name.size()) {
      nearest = distance;
      best = &candidate;
    }
  }
  return best ? concat("; did you mean ", quote(*best), "?") : "";
}

std::string error_text(int error) { return std::generic_category().message(error); }

}  // namespace mortise::io
