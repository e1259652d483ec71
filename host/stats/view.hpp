#pragma once

#include <mutex>
#include <unordered_map>

#include "stats/stats.hpp"
#include "stats/tags.hpp"

namespace mortise::stats {

/// The stats as `stats_config` says to show them, and what histograms recorded between the last two
/// flushes. Any thread may use it.
class View {
 public:
  using Visitor = std::function<void(std::string_view name, const Reading&)>;

  /// From an envoy.config.metrics.v3.StatsConfig, which may be absent.
  explicit View(const config::Node& stats_config);

  /// Visits the stats that `stats_matcher` lets through, in no order.
  void for_each(const Visitor& visit) const;

  const TagExtractor& tags() const { return tags_; }

  /// The upper bounds of a histogram's buckets, rising.
  std::span<const double> buckets(std::string_view name) const;

  /// Ends an interval.
  void flush();
  std::vector<mt_bin> last_interval(const Reading& histogram) const;

 private:
  struct BucketRule {
    config::StringMatcher match;
    std::vector<double> bounds;
  };
  struct History {
    std::vector<mt_bin> total;
    std::vector<mt_bin> interval;
  };

  TagExtractor tags_;
  std::vector<config::StringMatcher> patterns_;
  bool patterns_include_ = false;
  std::vector<BucketRule> bucket_rules_;

  mutable std::mutex mutex_;
  std::unordered_map<uint32_t, History> histories_;  ///< By cell.
};

}  // namespace mortise::stats
