#include "http/routing/route_level.hpp"

#include "io/text.hpp"

namespace mortise::http {

RouteLevel::RouteLevel(const config::Node& owner, const config::Node& fields, RouteContext& context)
    : request_edits(owner["request_headers_to_remove"], owner["request_headers_to_add"]),
      response_edits(owner["response_headers_to_remove"], owner["response_headers_to_add"]) {
  owner["metadata"].accept();
  for (const config::Node& entry : owner["typed_per_filter_config"].items())
    read_filter_config(entry, context);
  for (size_t i = 0; fields && i < context.filters.size(); ++i) {
    const char* name = context.filters[i].instance->factory().name;
    if (!context.builder.has_name(MT_HTTP_FILTER_FIELDS, name)) continue;
    context.instances.push_back(
        context.builder.named(MT_HTTP_FILTER_FIELDS, name, fields, context.stat_prefix));
    context.filters[i].expect_companion(*context.instances.back(), fields);
    entry_for(i, context).fields = context.instances.back()->config();
  }
}

RouteLevel::ForFilter& RouteLevel::entry_for(size_t index, const RouteContext& context) {
  filters_.resize(context.filters.size());
  return filters_[index];
}

void RouteLevel::read_filter_config(const config::Node& entry, RouteContext& context) {
  const bool is_wrapped = entry.type() == "envoy.config.route.v3.FilterConfig";
  const config::Node any = is_wrapped ? entry["config"] : entry;
  const bool disabled = is_wrapped && entry["disabled"].boolean();
  const bool is_optional = is_wrapped && entry["is_optional"].boolean();

  plugin::InstancePtr instance;
  if (disabled || any.type().empty() ||
      (is_optional && !context.builder.has_type(MT_HTTP_FILTER_ROUTE, any.type()))) {
    any.accept();
    if (!disabled && !any.type().empty()) return;
  } else {
    instance = context.instances.emplace_back(
        context.builder.typed(MT_HTTP_FILTER_ROUTE, any, context.stat_prefix));
  }
  for (size_t i = 0; i < context.filters.size(); ++i) {
    if (context.filters[i].name != entry.key()) continue;
    if (instance) context.filters[i].expect_companion(*instance, any);
    entry_for(i, context).config = instance ? instance->config() : nullptr;
    entry_for(i, context).enabled = !disabled;
  }
}

}  // namespace mortise::http
