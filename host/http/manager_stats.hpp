#pragma once

#include <array>

#include "stats/stats.hpp"

namespace mortise::http {

// The first six are also kept under the listener's prefix.
// clang-format off
#define MORTISE_MANAGER_STATS(X) \
  X(downstream_rq_1xx, counter) \
  X(downstream_rq_2xx, counter) \
  X(downstream_rq_3xx, counter) \
  X(downstream_rq_4xx, counter) \
  X(downstream_rq_5xx, counter) \
  X(downstream_rq_completed, counter) \
  X(downstream_rq_total, counter) \
  X(downstream_rq_active, gauge) \
  X(downstream_rq_time, histogram) \
  X(downstream_rq_http1_total, counter) \
  X(downstream_rq_http2_total, counter) \
  X(downstream_rq_header_timeout, counter) \
  X(downstream_rq_idle_timeout, counter) \
  X(downstream_rq_timeout, counter) \
  X(downstream_rq_max_duration_reached, counter) \
  X(downstream_rq_rx_reset, counter) \
  X(downstream_rq_too_many_premature_resets, counter) \
  X(downstream_rq_tx_reset, counter) \
  X(downstream_rq_too_large, counter) \
  X(rs_too_large, counter) \
  X(downstream_rq_failed_path_normalization, counter) \
  X(downstream_rq_redirected_with_normalized_path, counter) \
  X(downstream_rq_overload_close, counter) \
  X(downstream_rq_ws_on_non_ws_route, counter) \
  X(downstream_cx_total, counter) \
  X(downstream_cx_active, gauge) \
  X(downstream_cx_length_ms, histogram) \
  X(downstream_cx_destroy, counter) \
  X(downstream_cx_destroy_local, counter) \
  X(downstream_cx_destroy_remote, counter) \
  X(downstream_cx_http1_total, counter) \
  X(downstream_cx_http2_total, counter) \
  X(downstream_cx_ssl_total, counter) \
  X(downstream_cx_rx_bytes_total, counter) \
  X(downstream_cx_tx_bytes_total, counter) \
  X(downstream_cx_upgrades_total, counter) \
  X(downstream_cx_upgrades_active, gauge) \
  X(downstream_cx_drain_close, counter) \
  X(downstream_cx_idle_timeout, counter) \
  X(downstream_cx_max_duration_reached, counter) \
  X(downstream_cx_max_requests_reached, counter) \
  X(downstream_cx_overload_disable_keepalive, counter) \
  X(downstream_cx_delayed_close_timeout, counter) \
  X(downstream_cx_protocol_error, counter)
// clang-format on

enum ManagerStat : uint8_t { MORTISE_MANAGER_STATS(MORTISE_STAT_ENUMERATOR) };
inline constexpr std::array kManagerStats{MORTISE_MANAGER_STATS(MORTISE_STAT_DEFINITION)};
inline constexpr auto kListenerHttpStats =
    std::span(kManagerStats).first<downstream_rq_completed + 1>();

}  // namespace mortise::http
