#include "upstream/cluster_stats.hpp"

#include <algorithm>
#include <deque>

#include "io/text.hpp"

namespace mortise::upstream {
namespace {

/// Each section has a cell for all responses, one for each class, and then the first statuses of
/// each class, where nearly all the registered ones lie.
struct StatusTable {
  static constexpr std::array<unsigned, 5> kPerClass{4, 27, 9, 32, 12};

  StatusTable() {
    std::vector<std::string> suffixes{"completed", "1xx", "2xx", "3xx", "4xx", "5xx"};
    for (unsigned status = 100; status < cells.size(); ++status) {
      if (status % 100 >= kPerClass[status / 100 - 1] && status != 451 && status != 499) continue;
      cells[status] = suffixes.size();
      suffixes.push_back(std::to_string(status));
    }
    section_size = suffixes.size();
    for (const char* section : {"", "external.", "internal.", "retry."}) {
      for (const std::string& suffix : suffixes) {
        definitions.push_back({names.emplace_back(io::concat(section, "upstream_rq_", suffix)),
                               stats::Kind::rare_counter});
      }
    }
    definitions.front().kind = stats::Kind::counter;
  }

  std::deque<std::string> names;
  std::vector<stats::Definition> definitions;
  std::array<uint8_t, 600> cells{};  ///< By status; 0 for one that has none.
  uint32_t section_size;
};

const StatusTable& status_table() {
  static const StatusTable table;
  return table;
}

constexpr std::array kRouteStats{upstream_rq_time,
                                 upstream_rq_total,
                                 upstream_rq_timeout,
                                 upstream_rq_retry,
                                 upstream_rq_retry_overflow,
                                 upstream_rq_retry_success,
                                 upstream_rq_retry_limit_exceeded};

constexpr auto kRouteDefinitions = [] {
  std::array<stats::Definition, kRouteStats.size()> definitions;
  std::ranges::transform(kRouteStats, definitions.begin(),
                         [](auto stat) { return kClusterStats[stat]; });
  return definitions;
}();

}  // namespace

StatusStats::StatusStats(std::string_view prefix) : group_(prefix, status_table().definitions) {}

void StatusStats::count(unsigned status, Section section) const {
  const StatusTable& table = status_table();
  const uint32_t first = static_cast<uint32_t>(section) * table.section_size;
  group_[first].add();
  if (status < 100 || status > 599) return;
  group_[first + status / 100].add();
  if (const uint8_t cell = table.cells[status]) group_[first + cell].add();
}

RouteStats::RouteStats(std::string_view prefix)
    : statuses(prefix), group_(prefix, kRouteDefinitions) {}

void RouteStats::add(ClusterStat stat) const {
  const auto* found = std::ranges::find(kRouteStats, stat);
  if (found != kRouteStats.end()) group_[found - kRouteStats.begin()].add();
}

}  // namespace mortise::upstream
