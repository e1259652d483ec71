#pragma once

#include <span>
#include <string>
#include <vector>

#include <mortise/abi/route.h>

#include "http/filter_spec.hpp"
#include "http/header_edits.hpp"
#include "http/matchers.hpp"
#include "plugin/builder.hpp"

namespace mortise::upstream {
class ClusterManager;
}

namespace mortise::http {

/// What reading routes needs besides their config.
struct RouteContext {
  plugin::Builder& builder;
  std::span<const FilterSpec> filters;
  std::string stat_prefix;
  const upstream::ClusterManager* clusters;  ///< Null if cluster names are not to be checked.
  size_t largest_direct_body = 0;

  /// Collects the instances of `typed_per_filter_config`, for whoever keeps the routes.
  std::vector<plugin::InstancePtr>& instances;
};

/// What a route, a virtual host and a route table can each add to a request's handling.
struct RouteLevel {
  RouteLevel(const config::Node& owner, RouteContext& context);

  void* filter_config(size_t filter_index) const {
    return filter_configs.empty() ? nullptr : filter_configs[filter_index];
  }

  HeaderEdits request_edits;
  HeaderEdits response_edits;
  std::vector<void*> filter_configs;  ///< One for each filter in the chain, or none at all.
};

/// An envoy.config.route.v3.Route.
class Route {
 public:
  /// The outer levels must outlive it.
  Route(const config::Node& route, const RouteLevel& virtual_host, const RouteLevel& table,
        bool most_specific_wins, RouteContext& context);
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;

  const RouteMatch& match() const { return match_; }
  const mt_route& view() const { return view_; }
  const RouteLevel& level(mt_route_level level) const { return *levels_[level]; }

  /// Applies the header changes and the rewrites.
  void prepare_request(const StreamInfo& info) const;
  void prepare_response(const StreamInfo& info) const;

 private:
  void read_forwarding(const config::Node& action, const RouteContext& context);
  void read_direct_response(const config::Node& action, const RouteContext& context);
  void apply_edits(HeaderEdits RouteLevel::* edits, Headers headers, const StreamInfo& info) const;

  RouteMatch match_;
  RouteLevel own_level_;
  std::array<const RouteLevel*, MT_LEVEL_COUNT> levels_;
  bool most_specific_wins_;
  std::string name_;
  std::string cluster_;
  std::string body_;
  std::string prefix_rewrite_;
  std::string host_rewrite_;
  mt_route view_{.size = sizeof(mt_route)};
};

}  // namespace mortise::http
