#include "stats/view.hpp"

#include <algorithm>
#include <array>

namespace mortise::stats {
namespace {

constexpr auto kDefaultBuckets =
    std::to_array<double>({0.5, 1, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10'000, 30'000,
                           60'000, 300'000, 600'000, 1'800'000, 3'600'000});

std::vector<mt_bin> growth(std::span<const mt_bin> before, std::span<const mt_bin> now) {
  std::vector<mt_bin> grown;
  for (mt_bin bin : now) {
    const auto old = std::ranges::lower_bound(before, bin.value, {}, &mt_bin::value);
    // A count that has fallen belongs to a new histogram in the cell of one that has gone.
    if (old != before.end() && old->value == bin.value && old->count <= bin.count)
      bin.count -= old->count;
    if (bin.count != 0) grown.push_back(bin);
  }
  return grown;
}

}  // namespace

View::View(const config::Node& stats_config) : tags_(stats_config) {
  const config::Node matcher = stats_config["stats_matcher"];
  const config::Node included = matcher["inclusion_list"];
  patterns_include_ = matcher["reject_all"].boolean() || included;
  const config::Node list = included ? included : matcher["exclusion_list"];
  for (const config::Node& pattern : list["patterns"].items()) patterns_.emplace_back(pattern);

  for (const config::Node& rule : stats_config["histogram_bucket_settings"].items()) {
    rule["bins"].accept();  // A first size for Envoy's storage, which changes no result.
    std::vector<double> bounds;
    for (const config::Node& bound : rule["buckets"].items()) bounds.push_back(bound.number());
    if (bounds.empty()) continue;
    std::ranges::sort(bounds);
    bucket_rules_.push_back({config::StringMatcher(rule["match"]), std::move(bounds)});
  }
}

void View::for_each(const Visitor& visit) const {
  std::string name;
  auto matches = [&name](const config::StringMatcher& pattern) { return pattern.matches(name); };
  stats::for_each([&](const Reading& stat) {
    name.assign(stat.prefix).append(stat.suffix);
    if (std::ranges::any_of(patterns_, matches) == patterns_include_) visit(name, stat);
  });
}

std::span<const double> View::buckets(std::string_view name) const {
  for (const BucketRule& rule : bucket_rules_) {
    if (rule.match.matches(name)) return rule.bounds;
  }
  return kDefaultBuckets;
}

void View::flush() {
  auto advance = [this](const Reading& stat) {
    if (!stat.is_used()) return;
    const std::scoped_lock lock(mutex_);
    History& history = histories_[stat.cell];
    history.interval = growth(history.total, stat.distribution->bins);
    history.total = stat.distribution->bins;
  };
  stats::for_each(advance, Kind::histogram);
}

std::vector<mt_bin> View::last_interval(const Reading& histogram) const {
  const std::scoped_lock lock(mutex_);
  const auto found = histories_.find(histogram.cell);
  return found == histories_.end() ? std::vector<mt_bin>() : found->second.interval;
}

}  // namespace mortise::stats
