#pragma once

#include <set>

#include "http/filter_spec.hpp"
#include "http/header_edits.hpp"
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
  /// Collects the instances of the filters' per-route config, for whoever keeps the routes.
  std::vector<plugin::InstancePtr>& instances;
  /// Collects the names of the clusters that routes use.
  std::set<std::string>& cluster_names;
};

/// What a weighted cluster, a route, a virtual host and a route table can each add to a request's
/// handling.
class RouteLevel {
 public:
  /// What this level has for one filter.
  struct ForFilter {
    void* config = nullptr;  ///< From `typed_per_filter_config`.
    void* fields = nullptr;  ///< See MT_HTTP_FILTER_FIELDS.
    std::optional<bool> enabled;
  };

  /// `fields` is the message in which filters find fields of their own, or absent.
  RouteLevel(const config::Node& owner, const config::Node& fields, RouteContext& context);

  const ForFilter& for_filter(size_t index) const {
    static constexpr ForFilter kNothing{nullptr, nullptr, std::nullopt};
    return filters_.empty() ? kNothing : filters_[index];
  }

  const HeaderEdits request_edits;
  const HeaderEdits response_edits;

 private:
  void read_filter_config(const config::Node& entry, RouteContext& context);
  ForFilter& entry_for(size_t index, const RouteContext& context);

  std::vector<ForFilter> filters_;  ///< One for each of the manager's filters, or none at all.
};

}  // namespace mortise::http
