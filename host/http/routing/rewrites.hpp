// How a route changes a request's path and host, for forwarding it or for a redirect.
#pragma once

#include "http/observe/format.hpp"
#include "http/routing/matchers.hpp"

namespace mortise::http {

class PathRewrite {
 public:
  /// From a RouteAction or a RedirectAction, and the route's RouteMatch.
  PathRewrite(const config::Node& action, const config::Node& match);

  explicit operator bool() const { return !prefix_.empty() || regex_ || format_; }
  /// The request's new target, with its query.
  std::string_view apply(const StreamInfo& info, const RouteMatch& match) const;

 private:
  std::string prefix_;
  std::optional<config::RegexRewrite> regex_;
  std::optional<Format> format_;
};

class HostRewrite {
 public:
  /// From a RouteAction.
  explicit HostRewrite(const config::Node& action);

  explicit operator bool() const { return !literal_.empty() || regex_ || format_; }
  /// The request's new authority, or nothing.
  std::string_view find(const StreamInfo& info) const;
  /// Does nothing for an empty `host`.
  void replace(Headers request, std::string_view host, bool tell_original) const;

  const bool uses_endpoint_name;

 private:
  std::string literal_;
  std::optional<config::RegexRewrite> regex_;
  std::optional<Format> format_;
  bool appends_forwarded_host_;
};

/// An envoy.config.route.v3.RedirectAction.
class Redirect {
 public:
  Redirect(const config::Node& action, const config::Node& match);

  std::string_view location(const StreamInfo& info, const RouteMatch& match) const;

  const unsigned status;

 private:
  std::string_view authority(Headers request, std::string_view scheme) const;
  std::string_view target(const StreamInfo& info, const RouteMatch& match) const;

  std::string scheme_;
  std::string host_;
  std::string port_;  ///< With its colon; or empty.
  std::string path_;
  PathRewrite rewrite_;
  bool strips_query_;
};

}  // namespace mortise::http
