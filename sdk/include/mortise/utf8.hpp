// Putting a peer's bytes where only UTF-8 may stand.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace mortise {

inline constexpr std::string_view kReplacementCharacter = "\xef\xbf\xbd";

/// The size of the character that `text` starts with, or 0 if that is not valid UTF-8.
constexpr size_t utf8_character_size(std::string_view text) {
  auto byte = [&](size_t index) { return index < text.size() ? uint8_t(text[index]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return text.empty() ? 0 : 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t size = 2 + (lead >= 0xe0) + (lead >= 0xf0);
  for (size_t i = 1; i < size; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  const bool is_overlong = (lead == 0xe0 && byte(1) < 0xa0) || (lead == 0xf0 && byte(1) < 0x90);
  const bool is_reserved = (lead == 0xed && byte(1) > 0x9f) || (lead == 0xf4 && byte(1) > 0x8f);
  return is_overlong || is_reserved ? 0 : size;
}

/// How much of the start of `text` is valid.
constexpr size_t valid_utf8_size(std::string_view text) {
  size_t valid = 0;
  while (const size_t size = utf8_character_size(text.substr(valid))) valid += size;
  return valid;
}

/// Appends the text, with a replacement character for each byte that is not valid.
inline void append_utf8(std::string& out, std::string_view text) {
  for (size_t valid = 0; (valid = valid_utf8_size(text)) < text.size();) {
    out.append(text.substr(0, valid)).append(kReplacementCharacter);
    text.remove_prefix(valid + 1);
  }
  out += text;
}

/// The same, escaped for the inside of a JSON string.
inline void append_json_escaped(std::string& out, std::string_view text) {
  size_t start = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    if (byte >= 0x20 && byte != '"' && byte != '\\') continue;
    append_utf8(out, text.substr(start, i - start));
    start = i + 1;
    if (byte >= 0x20) {
      out += {'\\', text[i]};
    } else {
      out += {'\\', 'u', '0', '0', "01"[byte >> 4], "0123456789abcdef"[byte & 15]};
    }
  }
  append_utf8(out, text.substr(start));
}

}  // namespace mortise
