#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <mortise/back_off.hpp>

namespace router {

using Millis = std::chrono::milliseconds;

/// An envoy.config.route.v3.RetryPolicy.
struct RetryPolicy {
  static constexpr Millis kBaseInterval{25};

  /// A response header that says when to come back.
  struct ResetHeader {
    std::string name;
    bool is_timestamp;
  };

  RetryPolicy() = default;
  explicit RetryPolicy(mortise::Config config);

  uint32_t conditions = 0;
  uint32_t retries = 1;
  Millis per_try_timeout{};
  Millis per_try_idle_timeout{};
  std::vector<unsigned> statuses;
  std::vector<const mt_header_matcher*> response_matchers;
  std::vector<const mt_header_matcher*> request_matchers;

  mortise::BackOff back_off{kBaseInterval};
  std::vector<ResetHeader> reset_headers;
  Millis longest_reset{};

  // As in mt_upstream_options.
  uint32_t repicks = 0;
  uint32_t attempts_per_priority = 0;
  bool may_repeat = true;
  std::vector<mt_metadata_fields> omitted;

 private:
  void add_host_predicate(mortise::Config predicate);
};

}  // namespace router
