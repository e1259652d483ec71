#include "syntax.hpp"

#include <charconv>

#include <mortise/codec.hpp>

namespace http1 {
namespace {

// Each of these drops its element from the front of `text`, and says whether it was there.

/// Spaces and tabs may stand on either side.
bool skip_separator(std::string_view& text, char separator) {
  const size_t at = text.find_first_not_of(" \t");
  if (at == std::string_view::npos || text[at] != separator) return false;
  text.remove_prefix(std::min(text.find_first_not_of(" \t", at + 1), text.size()));
  return true;
}

bool skip_token(std::string_view& text) {
  const size_t before = text.size();
  while (!text.empty() && mortise::kTokenCharacters.has(text.front())) text.remove_prefix(1);
  return text.size() != before;
}

bool skip_quoted_string(std::string_view& text) {
  if (!text.starts_with('"')) return false;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '"') {
      text.remove_prefix(i + 1);
      return true;
    }
    if (text[i] == '\\') ++i;
  }
  return false;
}

bool are_chunk_extensions(std::string_view text) {
  if (!mortise::is_field_text(text)) return false;
  while (!text.empty()) {
    if (!skip_separator(text, ';') || !skip_token(text)) return false;
    if (skip_separator(text, '=') && !skip_token(text) && !skip_quoted_string(text)) return false;
  }
  return true;
}

}  // namespace

std::optional<uint64_t> parse_chunk_size(std::string_view line) {
  uint64_t size = 0;
  const auto [rest, error] = std::from_chars(line.begin(), line.end(), size, 16);
  if (error != std::errc() || size > INT64_MAX) return std::nullopt;
  if (!are_chunk_extensions({rest, line.end()})) return std::nullopt;
  return size;
}

}  // namespace http1
