#pragma once

#include "config/string_matcher.hpp"

namespace mortise::http {

/// A path pattern such as /users/{id}/**, which is turned into a regex.
class UriTemplate {
 public:
  /// From a route's `path_match_policy`.
  explicit UriTemplate(const config::Node& policy);

  config::Regex regex() const { return {pattern_, place_}; }
  /// From the same route's `path_rewrite_policy`.
  config::RegexRewrite rewrite(const config::Node& policy) const;

 private:
  void add_globs(std::string_view text);

  config::Node place_;
  std::string pattern_;
  std::vector<std::string> variables_;
  bool has_double_star_ = false;
};

}  // namespace mortise::http
