// Building and comparing the text of messages. None of this is for the request path.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace mortise::io {

/// Joins strings, characters and integers.
template <typename... Pieces>
std::string concat(const Pieces&... pieces) {
  std::string text;
  auto add = [&text]<typename Piece>(const Piece& piece) {
    if constexpr (std::is_integral_v<Piece> && !std::is_same_v<Piece, char>) {
      text += std::to_string(piece);
    } else {
      text += piece;
    }
  };
  (add(pieces), ...);
  return text;
}

std::string join(std::span<const std::string> pieces, std::string_view separator);

/// The shortest text that reads back as this number.
std::string real_text(double number);

std::string to_lower(std::string_view text);

/// Escapes control characters, so that the text stays on one line.
std::string printable(std::string_view text);

/// The text in double quotes, printable, and shortened if it is long.
std::string quote(std::string_view text);

/// `; did you mean "x"?` for the candidate nearest to `name`, or nothing if none is near.
std::string suggestion(std::string_view name, std::span<const std::string> candidates);

/// What an errno value means.
std::string error_text(int error);

}  // namespace mortise::io
