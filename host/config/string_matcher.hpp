#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "config/node.hpp"

namespace re2 {
class RE2;
}

namespace mortise::config {

/// An envoy.type.matcher.v3.RegexMatcher.
class Regex {
 public:
  explicit Regex(const Node& matcher);
  /// `place` is blamed for a mistake in the pattern.
  Regex(const std::string& pattern, const Node& place);

  const re2::RE2& compiled() const { return *compiled_; }

  /// Whether it matches the whole of the text.
  bool matches(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

/// An envoy.type.matcher.v3.RegexMatchAndSubstitute.
class RegexRewrite {
 public:
  explicit RegexRewrite(const Node& rewrite);
  RegexRewrite(Regex regex, std::string substitution)
      : regex_(std::move(regex)), substitution_(std::move(substitution)) {}

  /// Replaces every match.
  std::string apply(std::string_view text) const;

 private:
  Regex regex_;
  std::string substitution_;
};

/// An envoy.type.matcher.v3.StringMatcher.
class StringMatcher {
 public:
  enum class Kind { exact, prefix, suffix, contains, regex };

  explicit StringMatcher(const Node& matcher);
  StringMatcher(Kind kind, std::string_view pattern, bool ignore_case = false);
  explicit StringMatcher(Regex regex) : kind_(Kind::regex), regex_(std::move(regex)) {}

  bool matches(std::string_view text) const;

  Kind kind() const { return kind_; }
  const std::string& pattern() const { return pattern_; }
  bool ignores_case() const { return ignore_case_; }
  const Regex* regex() const { return regex_ ? &*regex_ : nullptr; }

 private:
  Kind kind_ = Kind::exact;
  bool ignore_case_ = false;
  std::string pattern_;  ///< In lower case, if case is ignored.
  std::optional<Regex> regex_;
};

}  // namespace mortise::config
