// RESP2, the protocol of Redis.
#pragma once

#include <span>
#include <string>
#include <utility>

#include "buffer.hpp"

namespace mortise::resp {

inline constexpr size_t kLargestMessage = size_t{64} * 1024 * 1024;
inline constexpr size_t kLongestLine = size_t{64} * 1024;
inline constexpr int64_t kMostItems = int64_t{1024} * 1024;  ///< In one array.
inline constexpr size_t kDeepestNesting = 32;

/// Empties a string that is to be used again, and gives back its memory if that is large.
inline void recycle(std::string& text) {
  text.clear();
  if (text.capacity() > kLongestLine) text.shrink_to_fit();
}

/// Appends a line that has a number: the start of an array ('*') or string ('$'), or an integer.
inline void write_number(std::string& out, char type, uint64_t number) {
  out.append(1, type).append(Digits(number)).append("\r\n");
}

inline void write_string(std::string& out, std::string_view text) {
  write_number(out, '$', text.size());
  out.append(text).append("\r\n");
}

inline void write_command(std::string& out, std::span<const std::string_view> words) {
  write_number(out, '*', words.size());
  for (const std::string_view word : words) write_string(out, word);
}

inline void write_command(std::string& out, std::initializer_list<std::string_view> words) {
  write_command(out, std::span(words.begin(), words.size()));
}

/// Line breaks in the message become spaces, so that it cannot pass for a second reply.
inline void write_error(std::string& out, std::string_view message) {
  out += '-';
  for (const char c : message) out += c == '\r' || c == '\n' ? ' ' : c;
  out += "\r\n";
}

/// Appends AUTH and returns true, unless there is nothing to log in with.
inline bool write_login(std::string& out, std::string_view username, std::string_view password) {
  if (!username.empty()) {
    write_command(out, {"AUTH", username, password});
  } else if (!password.empty()) {
    write_command(out, {"AUTH", password});
  }
  return !username.empty() || !password.empty();
}

/// Walks through a message that a Stream has passed.
class Reader {
 public:
  struct Item {
    char type = 0;          ///< '+', '-', ':', '$' or '*'; or 0 past the end.
    std::string_view text;  ///< Of a string or an error.
    int64_t number = 0;     ///< An integer, or a length; -1 is a null.
  };

  explicit Reader(std::string_view message) : rest_(message) {}

  /// The items of an array come next after it.
  Item next() {
    const size_t end = rest_.find("\r\n");
    if (end == std::string_view::npos || end == 0) return {};
    Item item{rest_.front(), rest_.substr(1, end - 1)};
    rest_.remove_prefix(end + 2);
    item.number = parse_number<int64_t>(item.text).value_or(0);
    if (item.type != '$') return item;
    item.text = item.number < 0 ? "" : rest_.substr(0, item.number);
    if (item.number >= 0) rest_.remove_prefix(std::min(item.text.size() + 2, rest_.size()));
    return item;
  }

  /// Passes over one value, with all that is nested in it, and returns its bytes.
  std::string_view take_value() {
    const std::string_view before = rest_;
    for (int64_t left = 1; left > 0; --left) {
      const Item item = next();
      if (item.type == 0) break;
      if (item.type == '*' && item.number > 0) left += item.number;
    }
    return before.substr(0, before.size() - rest_.size());
  }

 private:
  std::string_view rest_;
};

/// Cuts a connection's bytes into messages, and checks their syntax and limits.
class Stream {
 public:
  /// Only clients may send a command inline, as a bare line.
  explicit Stream(bool allows_inline = false) : allows_inline_(allows_inline) {}

  /// Takes the bytes.
  void feed(Buffer input) {
    bytes_.erase(0, std::exchange(start_, 0));
    for (const mt_slice& slice : input.slices()) bytes_.append(slice.data, slice.size);
    input.drain();
  }

  /// The next whole message, valid until the next call of either function; or nothing.
  std::string_view next() {
    if (start_ == bytes_.size()) {
      recycle(bytes_);
      start_ = 0;
    }
    const std::string_view message = std::string_view(bytes_).substr(start_);
    while (!broken_ && scan_item(message)) {
      while (depth_ != 0 && left_[depth_ - 1] == 0) --depth_;
      if (depth_ != 0) continue;
      start_ += scanned_;
      return message.substr(0, std::exchange(scanned_, 0));
    }
    return {};
  }

  /// Whether the bytes are not RESP, or go past a limit. No more messages come.
  bool is_broken() const { return broken_; }

 private:
  bool fail() {
    broken_ = true;
    return false;
  }

  /// Moves past one line, or one string, if it is all here.
  bool scan_item(std::string_view message) {
    const std::string_view rest = message.substr(scanned_);
    const size_t end = rest.substr(0, kLongestLine).find('\n');
    if (end == std::string_view::npos) return rest.size() >= kLongestLine && fail();
    const char type = rest.front();
    size_t size = end + 1;
    if (allows_inline_ && scanned_ == 0 && type != '*') {
      scanned_ = size;
      return true;
    }
    if (end < 2 || rest[end - 1] != '\r') return fail();

    int64_t number = 0;
    if (type == '$' || type == '*' || type == ':') {
      const std::optional<int64_t> parsed = parse_number<int64_t>(rest.substr(1, end - 2));
      if (!parsed || (type != ':' && *parsed < -1)) return fail();
      number = *parsed;
    } else if (type != '+' && type != '-') {
      return fail();
    }
    const bool has_body = type == '$' && number >= 0;
    if (has_body) size += static_cast<size_t>(number) + 2;
    if (scanned_ + size > kLargestMessage) return fail();
    if (rest.size() < size) return false;
    if (has_body && rest.substr(size - 2, 2) != "\r\n") return fail();

    scanned_ += size;
    if (depth_ != 0) --left_[depth_ - 1];
    if (type != '*' || number <= 0) return true;
    if (number > kMostItems || depth_ == kDeepestNesting) return fail();
    left_[depth_++] = static_cast<uint32_t>(number);
    return true;
  }

  std::string bytes_;
  size_t start_ = 0;                              ///< Of the message that is being scanned.
  size_t scanned_ = 0;                            ///< From there.
  std::array<uint32_t, kDeepestNesting> left_{};  ///< The items still to come in each open array.
  size_t depth_ = 0;
  bool allows_inline_;
  bool broken_ = false;
};

}  // namespace mortise::resp
