#include "http/routing/forwarding.hpp"

#include "http/grpc.hpp"
#include "upstream/cluster_manager.hpp"

namespace mortise::http {
namespace {

std::optional<io::Millis> optional_time(const config::Node& node) {
  return node ? std::optional(node.milliseconds()) : std::nullopt;
}

uint64_t current_weight(const ClusterChoice& choice) {
  if (choice.runtime_key.empty()) return choice.weight;
  const double weight =
      config::runtime_number(choice.runtime_key, static_cast<double>(choice.weight));
  return static_cast<uint64_t>(std::clamp<double>(weight, 0, UINT32_MAX));
}

}  // namespace

ClusterChoice::ClusterChoice(const config::Node& action, const config::Node& weighted,
                             RouteContext& context)
    : header((weighted ? weighted : action)["cluster_header"].string()),
      weight(weighted ? weighted["weight"].integer() : 1),
      host(weighted["host_rewrite_literal"].string()) {
  const config::Node cluster = weighted ? weighted["name"] : action["cluster"];
  name = cluster.string();
  if (weighted && name.empty() == header.empty())
    weighted.fail("needs either a name or a cluster_header");
  if (cluster && context.clusters) context.clusters->expect_cluster(cluster);
  if (cluster) context.cluster_names.insert(name);
  if (const config::Node prefix = action["weighted_clusters"]["runtime_key_prefix"])
    runtime_key = io::concat(prefix.string(), '.', name);
  if (weighted) level = std::make_unique<RouteLevel>(weighted, config::Node(), context);

  for (const config::Node& metadata : {action["metadata_match"], weighted["metadata_match"]}) {
    if (!metadata) continue;
    metadata.accept();
    if (!criteria) criteria = std::make_unique<config::Fields>();
    criteria->merge(metadata["filter_metadata"]["envoy.lb"]);
  }
}

Forwarding::Forwarding(const config::Node& action, const config::Node& match, RouteContext& context)
    : path_rewrite(action, match),
      host_rewrite(action),
      hash_policy(action["hash_policy"]),
      idle_timeout(optional_time(action["idle_timeout"])),
      high_priority(static_cast<bool>(action["priority"])),
      dice_header_(action["weighted_clusters"]["header_name"].string()),
      rolls_by_hash_(action["weighted_clusters"]["use_hash_policy"].boolean()),
      max_duration_(optional_time(action["max_stream_duration"]["max_stream_duration"])),
      grpc_max_(optional_time(action["max_stream_duration"]["grpc_timeout_header_max"])),
      grpc_offset_(action["max_stream_duration"]["grpc_timeout_header_offset"].milliseconds()) {
  const config::Node weighted = action["weighted_clusters"];
  weighted["total_weight"];  // Envoy too goes by the sum of the weights.
  if (!weighted) clusters.emplace_back(action, config::Node(), context);
  for (const config::Node& entry : weighted["clusters"].items())
    clusters.emplace_back(action, entry, context);
  if (std::ranges::all_of(clusters, [](const ClusterChoice& one) { return one.weight == 0; }))
    weighted.fail("needs a cluster with a weight above 0");

  for (const config::Node& entry : action["upgrade_configs"].items()) {
    const config::Node connect = entry["connect_config"];
    upgrades_.push_back({io::to_lower(entry["upgrade_type"].string()),
                         entry["enabled"].boolean(true), static_cast<bool>(connect),
                         connect["allow_post"].boolean()});
  }
}

uint64_t Forwarding::roll(const StreamInfo& info) const {
  std::optional<uint64_t> given;
  if (rolls_by_hash_) given = hash_policy.evaluate(info).hash;
  if (!dice_header_.empty()) given = parse_number(Headers(info.request)[dice_header_]);
  // Other bits than those that a runtime_fraction has already sorted requests by.
  return given ? *given : info.dice() >> 24;
}

const ClusterChoice& Forwarding::choose_cluster(const StreamInfo& info) const {
  if (clusters.size() == 1) return clusters.front();
  uint64_t total = 0;
  for (const ClusterChoice& choice : clusters) total += current_weight(choice);
  uint64_t left = total == 0 ? 0 : roll(info) % total;
  for (const ClusterChoice& choice : clusters) {
    const uint64_t weight = current_weight(choice);
    if (left < weight) return choice;
    left -= weight;
  }
  return clusters.back();
}

const Forwarding::Upgrade* Forwarding::upgrade(std::string_view type) const {
  for (const Upgrade& one : upgrades_) {
    if (mt_equal_lower(str(type), str(one.type))) return &one;
  }
  return nullptr;
}

std::optional<io::Millis> Forwarding::max_duration(Headers request) const {
  if (!grpc_max_ || !is_grpc(request.raw())) return max_duration_;
  std::optional<io::Millis> asked = parse_grpc_timeout(request[MT_TOKEN_GRPC_TIMEOUT]);
  if (!asked) return max_duration_;
  if (*grpc_max_ != 0 && (*asked == 0 || *asked > *grpc_max_)) asked = grpc_max_;
  return *asked == 0 ? 0 : std::max<io::Millis>(*asked - std::min(*asked, grpc_offset_), 1);
}

}  // namespace mortise::http
