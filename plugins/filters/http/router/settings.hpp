#pragma once

#include <string>
#include <vector>

#include <mortise/config.hpp>

namespace router {

/// Counts the redirects that went to the client, by why they were not followed.
struct RedirectStats {
  explicit RedirectStats(const std::string& prefix)
      : bad_location(prefix + "bad_location"),
        unsafe_scheme(prefix + "unsafe_scheme"),
        too_many(prefix + "too_many_redirects"),
        no_route(prefix + "no_route"),
        predicate(prefix + "predicate") {}

  mortise::Counter bad_location;
  mortise::Counter unsafe_scheme;
  mortise::Counter too_many;
  mortise::Counter no_route;
  mortise::Counter predicate;
};

/// The filter's own config.
struct RouterSettings {
  explicit RouterSettings(const mortise::Setup& setup)
      : status_stats(setup.config["dynamic_stats"].boolean(true)),
        envoy_headers(!setup.config["suppress_envoy_headers"].boolean()),
        respects_expected_timeout(setup.config["respect_expected_rq_timeout"].boolean()),
        requests(setup.stat_prefix + "rq_total"),
        direct_responses(setup.stat_prefix + "rq_direct_response"),
        no_route(setup.stat_prefix + "no_route"),
        no_cluster(setup.stat_prefix + "no_cluster"),
        late_resets(setup.stat_prefix + "rq_reset_after_downstream_response_started"),
        unfollowed(setup.stat_prefix + "passthrough_internal_redirect_") {
    for (const mortise::Config name : setup.config["strict_check_headers"].items())
      strict_headers.push_back(name.string());
  }

  bool status_stats;
  bool envoy_headers;
  bool respects_expected_timeout;
  std::vector<std::string> strict_headers;
  mortise::Counter requests;
  mortise::Counter direct_responses;
  mortise::Counter no_route;
  mortise::Counter no_cluster;
  mortise::Counter late_resets;
  RedirectStats unfollowed;
};

}  // namespace router
