// The conditions that routes put on a request.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <mortise/headers.hpp>

#include "config/string_matcher.hpp"

namespace mortise::http {

/// An envoy.config.route.v3.HeaderMatcher. A repeated header matches if any of its values does.
class HeaderMatcher {
 public:
  explicit HeaderMatcher(const config::Node& matcher);
  bool matches(Headers headers) const;

 private:
  bool matches_value(std::string_view value) const;

  std::string name_;
  std::optional<config::StringMatcher> text_;
  std::optional<std::pair<int64_t, int64_t>> range_;
  bool wants_present_;  ///< When there is neither of the above.
  bool invert_;
  bool missing_is_empty_;
};

/// An envoy.config.route.v3.QueryParameterMatcher. Only a parameter's first value counts.
class ParameterMatcher {
 public:
  explicit ParameterMatcher(const config::Node& matcher);
  bool matches(std::string_view query) const;

 private:
  std::string name_;
  std::optional<config::StringMatcher> text_;
  bool wants_present_;
};

/// An envoy.config.route.v3.RouteMatch.
class RouteMatch {
 public:
  explicit RouteMatch(const config::Node& match);

  bool matches(std::string_view path, std::string_view query, Headers headers) const;

  /// How much of a path that it matches a prefix_rewrite replaces.
  size_t matched_size(std::string_view path) const;

 private:
  static config::StringMatcher read_path(const config::Node& match);

  config::StringMatcher path_;
  bool separated_;
  std::vector<HeaderMatcher> headers_;
  std::vector<ParameterMatcher> parameters_;
};

}  // namespace mortise::http
