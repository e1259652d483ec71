#include "http/stream_config.hpp"

namespace mortise::http {
namespace {

FilterChains::Chain read_chain(const config::Node& list, plugin::Builder& builder,
                               std::string_view stat_prefix, std::vector<FilterSpec>& all) {
  const size_t first = all.size();
  auto is_complete = [&] { return all.size() > first && all.back().vtable.terminal; };
  for (const config::Node& filter : list.items()) {
    if (is_complete())
      filter.fail(io::concat("follows ", io::quote(all.back().name), ", which must be last"));
    const std::string name = filter["name"].string();
    const bool is_known = builder.has_type(MT_HTTP_FILTER, filter["typed_config"].type()) ||
                          builder.has_name(MT_HTTP_FILTER, name);
    if (filter["is_optional"].boolean() && !is_known) {
      filter.accept();
      continue;
    }
    const plugin::InstancePtr instance = builder.extension(MT_HTTP_FILTER, filter, stat_prefix);
    all.push_back(
        {name, instance, instance->vtable<mt_http_filter>(), filter["disabled"].boolean()});
    if (all.back().disabled && is_complete())
      filter["disabled"].fail("the last filter cannot be disabled");
  }
  if (!is_complete())
    list.fail("must end with a filter that answers requests, such as envoy.filters.http.router");
  return {first, all.size() - first};
}

/// The host keeps the record of each attempt, so it reads the router's fields about logging and
/// tracing them.
config::Node router_of(const config::Node& manager) {
  const config::Node filters = manager["http_filters"];
  return filters.item(filters.count() - 1)["typed_config"];
}

}  // namespace

FilterChains::FilterChains(const config::Node& manager, plugin::Builder& builder,
                           std::string_view stat_prefix)
    : usual(read_chain(manager["http_filters"], builder, stat_prefix, all)) {
  for (const config::Node& entry : manager["upgrade_configs"].items()) {
    upgrades.push_back(
        {io::to_lower(entry["upgrade_type"].string()), entry["enabled"].boolean(true),
         entry["filters"] ? read_chain(entry["filters"], builder, stat_prefix, all) : usual});
  }
}

const FilterChains::Upgrade* FilterChains::upgrade(std::string_view type) const {
  for (const Upgrade& one : upgrades) {
    if (mt_equal_lower(str(type), str(one.type))) return &one;
  }
  return nullptr;
}

std::string stat_prefix_of(const config::Node& manager) {
  return io::concat("http.", manager["stat_prefix"].string(), '.');
}

StreamConfig::StreamConfig(const config::Node& manager, const config::Node& route_config,
                           const net::ListenerFacts& listener, plugin::Builder& builder,
                           const upstream::ClusterManager* clusters)
    : stat_prefix(stat_prefix_of(manager)),
      stats(stat_prefix, kManagerStats),
      listener_stats(listener.stat_prefix + stat_prefix, kListenerHttpStats),
      bypasses_overload(listener.bypasses_overload),
      passes_expect_on(manager["proxy_100_continue"].boolean()),
      headers_timeout(manager["request_headers_timeout"].milliseconds(60'000)),
      request_timeout(manager["request_timeout"].milliseconds()),
      idle_timeout(manager["stream_idle_timeout"].milliseconds(300'000)),
      max_duration(manager["common_http_protocol_options"]["max_stream_duration"].milliseconds()),
      log_interval(manager["access_log_options"]["access_log_flush_interval"].milliseconds(
          manager["access_log_flush_interval"].milliseconds())),
      policy(manager),
      replies(manager["local_reply_config"]),
      filters(manager, builder, stat_prefix),
      routes(route_config, {.builder = builder,
                            .filters = filters.all,
                            .stat_prefix = stat_prefix,
                            .clusters = clusters,
                            .instances = route_instances,
                            .cluster_names = cluster_names}),
      logs(manager["access_log"], builder),
      attempt_logs(router_of(manager)["upstream_log"], builder),
      logs_at_start(manager["access_log_options"]["flush_access_log_on_new_request"].boolean(
          manager["flush_access_log_on_new_request"].boolean())),
      logs_tunnels(
          manager["access_log_options"]["flush_log_on_tunnel_successfully_established"].boolean()) {
  const bool router_wants_spans = router_of(manager)["start_child_span"].boolean();
  if (const config::Node node = manager["tracing"])
    tracing.emplace(node, stat_prefix, listener.outbound, router_wants_spans, builder);
}

std::vector<const plugin::Generation*> StreamConfig::generations() const {
  std::vector<const plugin::Generation*> all;
  all.reserve(filters.all.size() + route_instances.size());
  for (const FilterSpec& filter : filters.all) all.push_back(&filter.instance->generation());
  for (const auto& instance : route_instances) all.push_back(&instance->generation());
  logs.add_generations(all);
  attempt_logs.add_generations(all);
  if (tracing && tracing->tracer()) all.push_back(&tracing->tracer()->generation());
  return all;
}

}  // namespace mortise::http
