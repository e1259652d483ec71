#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/string_matcher.hpp"

namespace mortise::stats {

struct Tag {
  std::string_view name;
  std::string_view value;
};

/// Splits a stat's name into tags and what is left, so that cluster.a.x and cluster.b.x are one
/// family. Any thread may use it.
class TagExtractor {
 public:
  /// From an envoy.config.metrics.v3.StatsConfig, which may be absent.
  explicit TagExtractor(const config::Node& stats_config);

  /// Replaces `family` and `tags`. The tags point into `name` and this object.
  void extract(std::string_view name, std::string& family, std::vector<Tag>& tags) const;

 private:
  struct Rule {
    std::string tag_name;
    /// Its first group is cut from the name. Its second, or else its first, is the value.
    std::optional<config::Regex> regex;
    std::string fixed_value = {};
    /// What every match starts with and contains. They spare most names the regex.
    std::string_view prefix = {};
    std::string_view infix = {};
  };

  /// Those for one tag, or for all if `tag_name` is empty. Returns whether there are any.
  bool add_default_rules(std::string_view tag_name, const config::Node& place);

  std::vector<Rule> rules_;
};

}  // namespace mortise::stats
