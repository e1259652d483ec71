#pragma once

#include "http/observe/operators.hpp"

namespace mortise::http {

/// Text, or JSON, with Envoy's %OPERATORS% in it. Making one throws config::Error for an operator
/// that is unknown or malformed.
class Format {
 public:
  /// For text that is used as it is, such as a header's value: what is missing is left out.
  explicit Format(const config::Node& text) : Format(text.string(), text) {}
  Format(const std::string& text, const config::Node& place) { add_text(text, place); }

  /// For a log: from a string, a Struct or a SubstitutionFormatString, or Envoy's default line.
  static Format line(const config::Node& format);
  /// For a response: from a SubstitutionFormatString. Values are escaped to suit its content type.
  static Format body(const config::Node& format);

  /// Empty unless this is a `body`.
  const std::string& content_type() const { return content_type_; }

  /// The text for one stream. It is valid until this thread's next call. With no `info`, every
  /// value is missing.
  std::string_view expand(const StreamInfo* info) const;
  std::string_view expand(const StreamInfo& info) const { return expand(&info); }

 private:
  enum class Escape : uint8_t { none, controls, html, json };

  struct Piece {
    std::string literal;
    Operator value;  ///< After the literal; or empty.
    size_t longest = SIZE_MAX;
    bool is_whole_json_value = false;  ///< The literal is then its key, and a comma follows.
    bool drops_comma = false;          ///< The literal closes a list or an object.
  };

  Format() = default;

  void read(const config::Node& format);
  void add_text(const std::string& text, const config::Node& place);
  void add_json(const config::Node& value, std::string key);
  void add_literal(std::string_view text);
  void append(const Piece& piece, const StreamInfo* info, std::string& output) const;
  void escape(std::string& output, size_t start) const;

  std::vector<Piece> pieces_;
  std::string content_type_;
  Escape escape_ = Escape::none;
  bool omits_missing_ = true;
  bool is_json_ = false;
};

}  // namespace mortise::http
