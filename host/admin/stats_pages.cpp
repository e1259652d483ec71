#include <re2/re2.h>

#include <algorithm>

#include "admin/pages.hpp"
#include "io/text.hpp"
#include "stats/stats.hpp"

namespace mortise::admin {
namespace {

Response list_stats(const Query& query) {
  const RE2 filter(query.get("filter"), RE2::Quiet);
  if (!filter.ok()) return {400, io::concat("filter is not a valid regex: ", filter.error(), '\n')};

  std::vector<std::pair<std::string, int64_t>> all;
  stats::for_each([&](const stats::Reading& stat) {
    std::string name = io::concat(stat.prefix, stat.suffix);
    if (!stat.distribution && RE2::PartialMatch(name, filter))
      all.emplace_back(std::move(name), stat.value);
  });
  std::ranges::sort(all);
  Response response;
  for (const auto& [name, value] : all) response.body += io::concat(name, ": ", value, '\n');
  return response;
}

}  // namespace

void add_stats_pages(Pages& pages) {
  pages.push_back(
      {"/stats", "counters and gauges; ?filter=REGEX", Page::Effect::reads, list_stats});
}

}  // namespace mortise::admin
