// The conditions that routes put on a request.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <mortise/headers.hpp>

#include "config/runtime.hpp"
#include "config/string_matcher.hpp"
#include "http/observe/stream_info.hpp"

namespace mortise::http {

/// An envoy.config.route.v3.HeaderMatcher. A repeated header matches if any of its values does.
class HeaderMatcher {
 public:
  explicit HeaderMatcher(const config::Node& matcher);
  bool matches(Headers headers) const;

  const std::string& name() const { return name_; }
  /// The value that the header must have, if that is all there is to it; or null.
  const std::string* exact_value() const;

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

/// A request, as routes are matched against it.
struct RouteQuestion {
  const StreamInfo& info;
  std::string_view path;  ///< Without the query. It is empty for CONNECT.
  std::string_view query;
};

/// An envoy.config.route.v3.RouteMatch.
class RouteMatch {
 public:
  explicit RouteMatch(const config::Node& match);

  bool matches(const RouteQuestion& question) const;

  /// How much of a path that it matches a prefix_rewrite replaces.
  size_t matched_size(std::string_view path) const;

  const config::StringMatcher& path() const { return path_; }
  const std::vector<HeaderMatcher>& headers() const { return headers_; }

 private:
  struct Cookie {
    std::string name;
    config::StringMatcher value;
    bool invert;
  };

  /// The conditions that few routes have.
  struct Others {
    bool matches(const RouteQuestion& question) const;

    std::vector<ParameterMatcher> parameters;
    std::vector<Cookie> cookies;
    std::optional<config::Fraction> fraction;
    std::optional<bool> presented;
    std::optional<bool> validated;
    bool grpc = false;
  };

  static config::StringMatcher read_path(const config::Node& match);
  Others& others();

  config::StringMatcher path_;
  bool separated_;
  bool connect_;
  std::vector<HeaderMatcher> headers_;
  std::unique_ptr<Others> others_;
};

}  // namespace mortise::http
