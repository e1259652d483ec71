#pragma once

#include <span>
#include <string_view>

#include "stats/stats.hpp"

namespace mortise::upstream {

enum ClusterStat : uint8_t {
  membership_total,
  membership_healthy,
  upstream_cx_total,
  upstream_cx_active,
  upstream_cx_http1_total,
  upstream_cx_http2_total,
  upstream_cx_destroy,
  upstream_cx_connect_fail,
  upstream_cx_connect_timeout,
  upstream_cx_idle_timeout,
  upstream_cx_max_requests,
  upstream_cx_none_healthy,
  upstream_cx_overflow,
  upstream_rq_total,
  upstream_rq_active,
  upstream_rq_completed,
  upstream_rq_cancelled,
  upstream_rq_pending_total,
  upstream_rq_pending_active,
  upstream_rq_pending_overflow,
  upstream_rq_pending_failure_eject,
  upstream_rq_replayed,
  upstream_rq_rx_reset,
  upstream_rq_timeout,
};

class ClusterStats {
 public:
  explicit ClusterStats(std::string_view cluster_name);

  stats::Stat operator[](ClusterStat stat) const { return fixed_[stat]; }

  /// Counts a response under its class and, if it is a registered status, under its number.
  void count_status(unsigned status) const;

 private:
  stats::Group fixed_;
  stats::Group statuses_;
};

enum EndpointStat : uint8_t {
  cx_active,
  cx_connect_fail,
  cx_total,
  rq_active,
  rq_error,
  rq_success,
  rq_timeout,
  rq_total,
};

/// In the order of EndpointStat.
std::span<const stats::Definition> endpoint_stat_definitions();

}  // namespace mortise::upstream
