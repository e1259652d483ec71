#pragma once

#include "http/routing/hash_policy.hpp"
#include "http/routing/rewrites.hpp"
#include "http/routing/route_level.hpp"

namespace mortise::http {

/// A route's cluster, or one of its weighted clusters.
struct ClusterChoice {
  /// From a RouteAction or a ClusterWeight.
  ClusterChoice(const config::Node& action, const config::Node& weighted, RouteContext& context);

  std::string name;
  std::string header;  ///< That names the cluster in its place; or empty.
  uint64_t weight;
  std::string runtime_key;
  std::string host;
  std::unique_ptr<config::Fields> criteria;  ///< Or null.
  std::unique_ptr<RouteLevel> level;         ///< Null unless it is weighted.
};

/// The host's part of an envoy.config.route.v3.RouteAction.
struct Forwarding {
  struct Upgrade {
    std::string type;  ///< In lower case.
    bool enabled;
    bool terminates;  ///< The tunnel's bytes go to the cluster as they are.
    bool allows_post;
  };

  Forwarding(const config::Node& action, const config::Node& match, RouteContext& context);

  const ClusterChoice& choose_cluster(const StreamInfo& info) const;
  /// Null if the route says nothing of this kind of tunnel.
  const Upgrade* upgrade(std::string_view type) const;
  /// How long the stream may last, where 0 is for ever; or none to leave that to the manager.
  std::optional<io::Millis> max_duration(Headers request) const;

  std::vector<ClusterChoice> clusters;
  PathRewrite path_rewrite;
  HostRewrite host_rewrite;
  HashPolicy hash_policy;
  std::optional<io::Millis> idle_timeout;
  bool high_priority;

 private:
  uint64_t roll(const StreamInfo& info) const;

  std::string dice_header_;
  bool rolls_by_hash_;
  std::vector<Upgrade> upgrades_;
  std::optional<io::Millis> max_duration_;
  std::optional<io::Millis> grpc_max_;
  io::Millis grpc_offset_;
};

}  // namespace mortise::http
