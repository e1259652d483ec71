#include "upstream/cluster_stats.hpp"

#include <array>
#include <deque>
#include <vector>

#include "io/text.hpp"

namespace mortise::upstream {
namespace {

constexpr stats::Kind kGauge = stats::Kind::gauge;

// In the order of ClusterStat.
constexpr auto kClusterStats = std::to_array<stats::Definition>({
    {"membership_total", kGauge},
    {"membership_healthy", kGauge},
    {"upstream_cx_total"},
    {"upstream_cx_active", kGauge},
    {"upstream_cx_http1_total"},
    {"upstream_cx_http2_total"},
    {"upstream_cx_destroy"},
    {"upstream_cx_connect_fail"},
    {"upstream_cx_connect_timeout"},
    {"upstream_cx_idle_timeout"},
    {"upstream_cx_max_requests"},
    {"upstream_cx_none_healthy"},
    {"upstream_cx_overflow"},
    {"upstream_rq_total"},
    {"upstream_rq_active", kGauge},
    {"upstream_rq_completed"},
    {"upstream_rq_cancelled"},
    {"upstream_rq_pending_total"},
    {"upstream_rq_pending_active", kGauge},
    {"upstream_rq_pending_overflow"},
    {"upstream_rq_pending_failure_eject"},
    {"upstream_rq_replayed"},
    {"upstream_rq_rx_reset"},
    {"upstream_rq_timeout"},
});

constexpr auto kEndpointStats = std::to_array<stats::Definition>({
    {"cx_active", kGauge},
    {"cx_connect_fail"},
    {"cx_total"},
    {"rq_active", kGauge},
    {"rq_error"},
    {"rq_success"},
    {"rq_timeout"},
    {"rq_total"},
});

/// Cells for the classes 1xx to 5xx, then for the first statuses of each, where all the registered
/// ones but 451 lie.
struct StatusTable {
  static constexpr std::array<unsigned, 5> kPerClass{4, 27, 9, 32, 12};

  StatusTable() {
    for (unsigned digit = 1; digit <= 5; ++digit) add(io::concat(digit, "xx"));
    for (unsigned status = 100; status < cells.size(); ++status) {
      if (status % 100 >= kPerClass[status / 100 - 1] && status != 451 && status != 499) continue;
      cells[status] = definitions.size();
      add(std::to_string(status));
    }
  }

  void add(std::string_view suffix) {
    definitions.push_back(
        {names.emplace_back(io::concat("upstream_rq_", suffix)), stats::Kind::rare_counter});
  }

  std::deque<std::string> names;
  std::vector<stats::Definition> definitions;
  std::array<uint8_t, 600> cells{};  ///< By status; 0 for one that has none.
};

const StatusTable& status_table() {
  static const StatusTable table;
  return table;
}

}  // namespace

ClusterStats::ClusterStats(std::string_view cluster_name)
    : fixed_(io::concat("cluster.", cluster_name, '.'), kClusterStats),
      statuses_(io::concat("cluster.", cluster_name, '.'), status_table().definitions) {}

void ClusterStats::count_status(unsigned status) const {
  fixed_[upstream_rq_completed].add();
  if (status < 100 || status > 599) return;
  statuses_[status / 100 - 1].add();
  if (const uint8_t cell = status_table().cells[status]) statuses_[cell].add();
}

std::span<const stats::Definition> endpoint_stat_definitions() { return kEndpointStats; }

}  // namespace mortise::upstream
