#pragma once

#include <memory>
#include <string>
#include <vector>

#include <mortise/stream.hpp>

#include "settings.hpp"

namespace router {

/// An envoy.config.route.v3.InternalRedirectPolicy.
class RedirectPolicy {
 public:
  /// Null unless the RouteAction follows redirects.
  static std::unique_ptr<const RedirectPolicy> read(mortise::Config action);

  bool covers(unsigned status) const;

  /// Restarts the stream at the response's location. Returns false, and leaves the stream as it
  /// was, if the policy forbids it. `matched` is the request as it was when it matched its route,
  /// and `body` may be null.
  bool follow(const mortise::Stream& stream, mortise::Headers matched, mt_buffer* body,
              mortise::Headers response, const RedirectStats& stats) const;

 private:
  void add_predicate(mortise::Config predicate);
  bool admits(const mortise::Stream& stream, std::string_view from, std::string_view to) const;
  void copy_listed_headers(mortise::Headers response, mortise::Headers request) const;

  uint32_t most_redirects_ = 1;
  std::vector<unsigned> statuses_;
  std::vector<std::string> copied_headers_;
  std::vector<std::vector<std::string>> allowed_routes_;  ///< The target must be in every list.
  bool crosses_schemes_ = false;
  bool keeps_plain_from_secure_ = false;
  bool refuses_repeats_ = false;
};

}  // namespace router
