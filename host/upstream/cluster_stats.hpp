#pragma once

#include <array>

#include "stats/stats.hpp"

namespace mortise::upstream {

// Each stat's name, and its kind.
// clang-format off
#define MORTISE_CLUSTER_STATS(X) \
  X(membership_total, gauge) \
  X(membership_healthy, gauge) \
  X(membership_degraded, gauge) \
  X(membership_excluded, gauge) \
  X(membership_change, counter) \
  X(lb_healthy_panic, counter) \
  X(lb_zone_routing_all_directly, rare_counter) \
  X(lb_zone_routing_sampled, rare_counter) \
  X(lb_zone_routing_cross_zone, rare_counter) \
  X(upstream_cx_total, counter) \
  X(upstream_cx_active, gauge) \
  X(upstream_cx_http1_total, counter) \
  X(upstream_cx_http2_total, counter) \
  X(upstream_cx_destroy, counter) \
  X(upstream_cx_connect_fail, counter) \
  X(upstream_cx_connect_timeout, counter) \
  X(upstream_cx_idle_timeout, counter) \
  X(upstream_cx_max_requests, counter) \
  X(upstream_cx_max_duration_reached, counter) \
  X(upstream_cx_none_healthy, counter) \
  X(upstream_cx_overflow, counter) \
  X(upstream_cx_rx_bytes_total, counter) \
  X(upstream_cx_tx_bytes_total, counter) \
  X(upstream_cx_connect_ms, histogram) \
  X(upstream_cx_length_ms, histogram) \
  X(upstream_rq_total, counter) \
  X(upstream_rq_active, gauge) \
  X(upstream_rq_cancelled, counter) \
  X(upstream_rq_pending_total, counter) \
  X(upstream_rq_pending_active, gauge) \
  X(upstream_rq_pending_overflow, counter) \
  X(upstream_rq_pending_failure_eject, counter) \
  X(upstream_rq_replayed, counter) \
  X(upstream_rq_rx_reset, counter) \
  X(upstream_rq_tx_reset, counter) \
  X(upstream_rq_timeout, counter) \
  X(upstream_rq_max_duration_reached, counter) \
  X(upstream_rq_drop_overload, rare_counter) \
  X(upstream_rq_time, histogram) \
  X(upstream_rq_retry, counter) \
  X(upstream_rq_retry_overflow, counter) \
  /* From here on, in the order of mt_upstream_event. */ \
  X(upstream_rq_per_try_timeout, counter) \
  X(upstream_rq_per_try_idle_timeout, counter) \
  X(upstream_rq_retry_success, counter) \
  X(upstream_rq_retry_limit_exceeded, counter) \
  X(upstream_rq_retry_backoff_exponential, counter) \
  X(upstream_rq_retry_backoff_ratelimited, counter) \
  X(retry_or_shadow_abandoned, counter) \
  X(upstream_internal_redirect_succeeded_total, counter) \
  X(upstream_internal_redirect_failed_total, counter)
// clang-format on

// clang-format off
#define MORTISE_ENDPOINT_STATS(X) \
  X(cx_active, gauge) \
  X(cx_connect_fail, counter) \
  X(cx_total, counter) \
  X(rq_active, gauge) \
  X(rq_error, counter) \
  X(rq_success, counter) \
  X(rq_timeout, counter) \
  X(rq_total, counter) \
  /* These are for outlier detection alone. */ \
  X(external_successes, rare_counter) \
  X(external_failures, rare_counter) \
  X(local_successes, rare_counter) \
  X(local_failures, rare_counter)
// clang-format on

enum ClusterStat : uint8_t { MORTISE_CLUSTER_STATS(MORTISE_STAT_ENUMERATOR) };
enum EndpointStat : uint8_t { MORTISE_ENDPOINT_STATS(MORTISE_STAT_ENUMERATOR) };

inline constexpr std::array kClusterStats{MORTISE_CLUSTER_STATS(MORTISE_STAT_DEFINITION)};
inline constexpr std::array kEndpointStats{MORTISE_ENDPOINT_STATS(MORTISE_STAT_DEFINITION)};

/// upstream_rq_completed, and a counter for each class of status and each registered status.
class StatusStats {
 public:
  /// Each has its own counters, under a further prefix.
  enum class Section : uint8_t { all, external, internal, retry };

  explicit StatusStats(std::string_view prefix);

  void count(unsigned status, Section section = Section::all) const;

 private:
  stats::Group group_;
};

class ClusterStats {
 public:
  /// With an empty prefix they are never listed.
  explicit ClusterStats(std::string_view prefix)
      : statuses(prefix), fixed_(prefix, kClusterStats) {}

  stats::Stat operator[](ClusterStat stat) const { return fixed_[stat]; }

  StatusStats statuses;

 private:
  stats::Group fixed_;
};

/// The stats of a virtual cluster or a route.
class RouteStats {
 public:
  explicit RouteStats(std::string_view prefix);

  /// Does nothing for a stat that only clusters have.
  void add(ClusterStat stat) const;
  void record_time(uint64_t milliseconds) const { group_[0].record(milliseconds); }

  StatusStats statuses;

 private:
  stats::Group group_;
};

}  // namespace mortise::upstream
