#include "http/route.hpp"

#include <algorithm>

#include "io/text.hpp"
#include "upstream/cluster_manager.hpp"

namespace mortise::http {

RouteLevel::RouteLevel(const config::Node& owner, RouteContext& context)
    : request_edits(owner["request_headers_to_remove"], owner["request_headers_to_add"]),
      response_edits(owner["response_headers_to_remove"], owner["response_headers_to_add"]) {
  owner["metadata"].accept();
  for (const config::Node& entry : owner["typed_per_filter_config"].items()) {
    const plugin::InstancePtr instance =
        context.builder.typed(MT_HTTP_FILTER_ROUTE, entry, context.stat_prefix);
    context.instances.push_back(instance);
    filter_configs.resize(context.filters.size());
    for (size_t i = 0; i < context.filters.size(); ++i) {
      const FilterSpec& filter = context.filters[i];
      if (filter.name != entry.key()) continue;
      // The filter will cast the config to its own type.
      if (&filter.instance->generation() != &instance->generation() ||
          std::string_view(filter.instance->factory().name) != instance->factory().name) {
        entry.fail_type(io::concat("is config for ", instance->factory().name,
                                   ", but this filter is ", filter.instance->factory().name));
      }
      filter_configs[i] = instance->config();
    }
  }
}

Route::Route(const config::Node& route, const RouteLevel& virtual_host, const RouteLevel& table,
             bool most_specific_wins, RouteContext& context)
    : match_(route["match"]),
      own_level_(route, context),
      levels_{&own_level_, &virtual_host, &table},
      most_specific_wins_(most_specific_wins),
      name_(route["name"].string()) {
  if (const config::Node action = route["route"]) read_forwarding(action, context);
  if (const config::Node action = route["direct_response"]) read_direct_response(action, context);
  view_.name = str(name_);
}

void Route::read_forwarding(const config::Node& action, const RouteContext& context) {
  const config::Node cluster = action["cluster"];
  if (cluster && context.clusters) context.clusters->expect_cluster(cluster);
  cluster_ = cluster.string();
  prefix_rewrite_ = action["prefix_rewrite"].string();
  host_rewrite_ = action["host_rewrite_literal"].string();
  view_.action = MT_ROUTE_FORWARD;
  view_.cluster = str(cluster_);
  view_.timeout_ms = action["timeout"].milliseconds(15'000);
}

void Route::read_direct_response(const config::Node& action, const RouteContext& context) {
  body_ = config::read_data_source(action["body"]);
  if (body_.size() > context.largest_direct_body) {
    action["body"].fail(io::concat("has ", body_.size(), " bytes, and the route table's ",
                                   "max_direct_response_body_size_bytes is ",
                                   context.largest_direct_body));
  }
  view_.action = MT_ROUTE_DIRECT_RESPONSE;
  view_.status = action["status"].integer();
  view_.body = str(body_);
}

// The level that is applied last wins.
void Route::apply_edits(HeaderEdits RouteLevel::* edits, Headers headers,
                        const StreamInfo& info) const {
  for (size_t i = 0; i < levels_.size(); ++i) {
    (levels_[most_specific_wins_ ? levels_.size() - 1 - i : i]->*edits).apply(headers, info);
  }
}

void Route::prepare_request(const StreamInfo& info) const {
  const Headers headers = info.request;
  apply_edits(&RouteLevel::request_edits, headers, info);
  if (!host_rewrite_.empty()) headers.set(MT_TOKEN_AUTHORITY, host_rewrite_);
  if (prefix_rewrite_.empty()) return;

  const std::string_view target = headers[MT_TOKEN_PATH];
  const std::string_view rest =
      target.substr(match_.matched_size(target.substr(0, target.find('?'))));
  headers.set("x-envoy-original-path", target);
  headers.set(MT_TOKEN_PATH, io::Arena::from(info.request->arena).join({prefix_rewrite_, rest}));
}

void Route::prepare_response(const StreamInfo& info) const {
  apply_edits(&RouteLevel::response_edits, info.response, info);
}

}  // namespace mortise::http
