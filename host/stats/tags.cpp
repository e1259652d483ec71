#include "stats/tags.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "io/text.hpp"

namespace mortise::stats {
namespace {

struct DefaultRule {
  std::string_view tag_name;
  std::string_view prefix;
  std::string_view infix;
  const char* regex;
};

// Of the rules for one tag, the first that matches counts.
constexpr auto kDefaultRules = std::to_array<DefaultRule>({
    {"envoy.response_code", "", "_rq_", R"(_rq(_(\d{3}))$)"},
    {"envoy.response_code_class", "", "xx", R"(_rq_(\d)xx$)"},
    {"envoy.cluster_name", "cluster.", "", R"(^cluster\.(([^.]+)\.))"},
    {"envoy.http_conn_manager_prefix", "http.", "", R"(^http\.(([^.]+)\.))"},
    {"envoy.http_conn_manager_prefix", "listener.", ".http.", R"(\.http\.(([^.]+)\.))"},
    {"envoy.listener_address", "listener.", "", R"(^listener\.((\d+\.\d+\.\d+\.\d+_\d+|[^.]+)\.))"},
    {"envoy.virtual_host", "vhost.", "", R"(^vhost\.(([^.]+)\.))"},
    {"envoy.virtual_cluster", "vhost.", ".vcluster.", R"(\.vcluster\.(([^.]+)\.))"},
    {"envoy.route", "vhost.", ".route.", R"(\.route\.(([^.]+)\.))"},
    {"envoy.rds_route_config", "http.", ".rds.", R"(\.rds\.((.+)\.)\w+$)"},
    {"envoy.tcp_prefix", "tcp.", "", R"(^tcp\.(([^.]+)\.))"},
    {"envoy.redis_prefix", "redis.", "", R"(^redis\.(([^.]+)\.))"},
    {"envoy.ext_authz_prefix", "", ".ext_authz.", R"(\.ext_authz\.(([^.]+)\.))"},
    {"envoy.local_http_ratelimit_prefix", "", ".http_local_rate_limit.",
     R"(^(([^.]+)\.)http_local_rate_limit\.)"},
    {"envoy.ssl_cipher", "listener.", ".ssl.ciphers.", R"(\.ssl\.ciphers(\.(.+))$)"},
    {"cipher_suite", "cluster.", ".ssl.ciphers.", R"(\.ssl\.ciphers(\.(.+))$)"},
    {"envoy.ssl_version", "", ".ssl.versions.", R"(\.ssl\.versions(\.(.+))$)"},
});

}  // namespace

TagExtractor::TagExtractor(const config::Node& stats_config) {
  if (stats_config["use_all_default_tags"].boolean(true)) add_default_rules("", stats_config);
  for (const config::Node& tag : stats_config["stats_tags"].items()) {
    const std::string name = tag["tag_name"].string();
    if (name.empty()) tag.fail("needs a tag_name");
    if (const config::Node regex = tag["regex"]) {
      rules_.push_back({name, config::Regex(regex.string(), regex)});
    } else if (const config::Node value = tag["fixed_value"]) {
      rules_.push_back({name, std::nullopt, value.string()});
    } else if (!add_default_rules(name, tag)) {
      tag.fail(io::concat(io::quote(name), " is not a default tag: give a regex or a fixed_value"));
    }
  }
}

bool TagExtractor::add_default_rules(std::string_view tag_name, const config::Node& place) {
  const size_t before = rules_.size();
  for (const DefaultRule& rule : kDefaultRules) {
    if (!tag_name.empty() && rule.tag_name != tag_name) continue;
    rules_.push_back({std::string(rule.tag_name), config::Regex(rule.regex, place), "", rule.prefix,
                      rule.infix});
  }
  return rules_.size() > before;
}

void TagExtractor::extract(std::string_view name, std::string& family,
                           std::vector<Tag>& tags) const {
  constexpr char kCut = '\0';  // No name has one.
  family = name;
  tags.clear();
  for (const Rule& rule : rules_) {
    if (!name.starts_with(rule.prefix) || name.find(rule.infix) == std::string_view::npos) continue;
    if (std::ranges::find(tags, rule.tag_name, &Tag::name) != tags.end()) continue;
    if (!rule.regex) {
      tags.push_back({rule.tag_name, rule.fixed_value});
      continue;
    }
    std::array<re2::StringPiece, 3> groups;
    const bool matches = rule.regex->compiled().Match(name, 0, name.size(), RE2::UNANCHORED,
                                                      groups.data(), groups.size());
    if (!matches || groups[1].data() == nullptr) continue;
    const re2::StringPiece value = groups[2].data() ? groups[2] : groups[1];
    tags.push_back({rule.tag_name, {value.data(), value.size()}});
    std::fill_n(family.begin() + (groups[1].data() - name.data()), groups[1].size(), kCut);
  }
  std::erase(family, kCut);
}

}  // namespace mortise::stats
