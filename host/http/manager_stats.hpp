#pragma once

#include <array>

#include "stats/stats.hpp"

namespace mortise::http {

enum ManagerStat : uint8_t {
  downstream_rq_1xx,
  downstream_rq_2xx,
  downstream_rq_3xx,
  downstream_rq_4xx,
  downstream_rq_5xx,
  downstream_rq_total,
  downstream_rq_active,
  downstream_rq_completed,
  downstream_rq_http1_total,
  downstream_rq_http2_total,
  downstream_rq_header_timeout,
  downstream_rq_idle_timeout,
  downstream_rq_rx_reset,
  downstream_rq_tx_reset,
  downstream_rq_too_large,
  rs_too_large,
  downstream_cx_total,
  downstream_cx_active,
  downstream_cx_destroy,
  downstream_cx_http1_total,
  downstream_cx_http2_total,
  downstream_cx_ssl_total,
  downstream_cx_drain_close,
  downstream_cx_idle_timeout,
  downstream_cx_protocol_error,
};

/// In the order of ManagerStat.
inline constexpr auto kManagerStats = std::to_array<stats::Definition>({
    {"downstream_rq_1xx"},
    {"downstream_rq_2xx"},
    {"downstream_rq_3xx"},
    {"downstream_rq_4xx"},
    {"downstream_rq_5xx"},
    {"downstream_rq_total"},
    {"downstream_rq_active", stats::Kind::gauge},
    {"downstream_rq_completed"},
    {"downstream_rq_http1_total"},
    {"downstream_rq_http2_total"},
    {"downstream_rq_header_timeout"},
    {"downstream_rq_idle_timeout"},
    {"downstream_rq_rx_reset"},
    {"downstream_rq_tx_reset"},
    {"downstream_rq_too_large"},
    {"rs_too_large"},
    {"downstream_cx_total"},
    {"downstream_cx_active", stats::Kind::gauge},
    {"downstream_cx_destroy"},
    {"downstream_cx_http1_total"},
    {"downstream_cx_http2_total"},
    {"downstream_cx_ssl_total"},
    {"downstream_cx_drain_close"},
    {"downstream_cx_idle_timeout"},
    {"downstream_cx_protocol_error"},
});

}  // namespace mortise::http
