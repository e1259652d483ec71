#include "http/path.hpp"

#include <cctype>
#include <charconv>

namespace mortise::http {
namespace {

bool is_normal(std::string_view path) {
  char previous = '\0';
  for (const char c : path) {
    if (c == '%' || c == '\\' || (c == '.' && previous == '/')) return false;
    previous = c;
  }
  return true;
}

/// The byte that `text` starts with an escape of.
std::optional<uint8_t> escaped_byte(std::string_view text) {
  uint8_t byte = 0;
  if (text.size() < 3 || text[0] != '%') return std::nullopt;
  const char* const end = text.data() + 3;
  if (std::from_chars(text.data() + 1, end, byte, 16).ptr != end) return std::nullopt;
  return byte;
}

/// Whether `text` starts with a stray percent sign whose digits decoding could supply.
bool could_become_escape(std::string_view text) {
  return text.starts_with("%%") || (text.size() > 2 && text[0] == '%' && text[2] == '%' &&
                                    std::isxdigit(static_cast<unsigned char>(text[1])) != 0);
}

bool is_unreserved(uint8_t c) {
  return (c < 0x80 && std::isalnum(c) != 0) || c == '-' || c == '.' || c == '_' || c == '~';
}

/// Builds a path that starts with a slash, in memory that is known to be large enough.
class PathWriter {
 public:
  PathWriter(io::Arena& arena, size_t capacity)
      : text_(static_cast<char*>(arena.allocate(capacity))) {}

  std::string_view text() const { return {text_, size_}; }
  void add(char c) { text_[size_++] = c; }
  void add(std::string_view more) { size_ += more.copy(text_ + size_, more.size()); }

  /// Drops the last segment if it is a dot segment. Returns whether it was.
  bool resolve_dots() {
    if (text().ends_with("/.")) {
      size_ -= 1;
    } else if (text().ends_with("/..")) {
      size_ = size_ == 3 ? 1 : text().rfind('/', size_ - 4) + 1;
    } else {
      return false;
    }
    return true;
  }

 private:
  char* text_;
  size_t size_ = 0;
};

}  // namespace

std::optional<std::string_view> normalize_path(std::string_view target, io::Arena& arena) {
  const std::string_view path = target.substr(0, target.find('?'));
  if (is_normal(path)) return target;

  PathWriter result(arena, target.size() * 3);
  for (std::string_view rest = path; !rest.empty(); rest.remove_prefix(1)) {
    const std::optional<uint8_t> byte = escaped_byte(rest);
    if (byte == 0) return std::nullopt;
    if (byte && is_unreserved(*byte)) {
      result.add(static_cast<char>(*byte));
      rest.remove_prefix(2);
    } else if (!byte && could_become_escape(rest)) {
      result.add("%25");  // Or "%%32e" would leave as "%2e", for the backend to decode again.
    } else if (rest[0] != '/' && rest[0] != '\\') {
      result.add(rest[0]);
    } else if (!result.resolve_dots()) {
      result.add('/');
    }
  }
  result.resolve_dots();
  result.add(target.substr(path.size()));
  return result.text();
}

std::string_view unescape_slashes(std::string_view target, io::Arena& arena) {
  const std::string_view path = target.substr(0, target.find('?'));
  if (path.find('%') == std::string_view::npos) return target;
  PathWriter result(arena, target.size());
  for (std::string_view rest = path; !rest.empty();) {
    const uint8_t byte = escaped_byte(rest).value_or(0);
    const bool is_slash = byte == '/' || byte == '\\';
    result.add(is_slash ? static_cast<char>(byte) : rest[0]);
    rest.remove_prefix(is_slash ? 3 : 1);
  }
  result.add(target.substr(path.size()));
  return result.text();
}

std::string_view merge_slashes(std::string_view target, io::Arena& arena) {
  const std::string_view path = target.substr(0, target.find('?'));
  if (path.find("//") == std::string_view::npos) return target;
  PathWriter result(arena, target.size());
  for (const char c : path) {
    if (c != '/' || !result.text().ends_with('/')) result.add(c);
  }
  result.add(target.substr(path.size()));
  return result.text();
}

}  // namespace mortise::http
