#include "http/stream_config.hpp"

#include "io/text.hpp"
#include "upstream/cluster_manager.hpp"

namespace mortise::http {
namespace {

std::vector<FilterSpec> read_filters(const config::Node& list, plugin::Builder& builder,
                                     std::string_view stat_prefix) {
  std::vector<FilterSpec> filters;
  for (const config::Node& filter : list.items()) {
    if (!filters.empty() && filters.back().vtable.terminal) {
      filter.fail(io::concat("follows ", io::quote(filters.back().name), ", which must be last"));
    }
    const plugin::InstancePtr instance = builder.extension(MT_HTTP_FILTER, filter, stat_prefix);
    filters.push_back({filter["name"].string(), instance, instance->vtable<mt_http_filter>()});
  }
  if (filters.empty() || !filters.back().vtable.terminal) {
    list.fail("must end with a filter that answers requests, such as envoy.filters.http.router");
  }
  return filters;
}

}  // namespace

std::string stat_prefix_of(const config::Node& manager) {
  return io::concat("http.", manager["stat_prefix"].string(), '.');
}

StreamConfig::StreamConfig(const config::Node& manager, plugin::Builder& builder,
                           const upstream::ClusterManager& cluster_manager)
    : stat_prefix(stat_prefix_of(manager)),
      stats(stat_prefix, kManagerStats),
      clusters(cluster_manager.on_workers()),
      headers_timeout(manager["request_headers_timeout"].milliseconds(60'000)),
      idle_timeout(manager["stream_idle_timeout"].milliseconds(300'000)),
      policy(manager),
      filters(read_filters(manager["http_filters"], builder, stat_prefix)),
      routes(manager["route_config"], {.builder = builder,
                                       .filters = filters,
                                       .stat_prefix = stat_prefix,
                                       .clusters = &cluster_manager,
                                       .instances = route_instances}) {}

std::vector<const plugin::Generation*> StreamConfig::generations() const {
  std::vector<const plugin::Generation*> all;
  all.reserve(filters.size() + route_instances.size());
  for (const FilterSpec& filter : filters) all.push_back(&filter.instance->generation());
  for (const auto& instance : route_instances) all.push_back(&instance->generation());
  return all;
}

}  // namespace mortise::http
