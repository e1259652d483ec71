#include "http/routing/route.hpp"

namespace mortise::http {

uint64_t read_body_limit(const config::Node& owner, uint64_t fallback) {
  return owner["request_body_buffer_limit"].integer(
      owner["per_request_buffer_limit_bytes"].integer(static_cast<int64_t>(fallback)));
}

Route::Route(const config::Node& route, const RouteSurroundings& surroundings,
             RouteContext& context)
    : match_(route["match"]),
      level_(route, route["route"], context),
      surroundings_(surroundings),
      name_(route["name"].string()),
      metadata_(config::Metadata::read(route["metadata"])),
      buffer_limit_(read_body_limit(route, surroundings.buffer_limit)) {
  if (const config::Node action = route["route"])
    forwarding_ = std::make_unique<Forwarding>(action, route["match"], context);
  if (const config::Node action = route["redirect"])
    redirect_ = std::make_unique<Redirect>(action, route["match"]);
  if (const config::Node action = route["direct_response"]) read_direct_response(action, context);
  if (route["tracing"] || route["decorator"])
    tracing_ = std::make_unique<TraceRules>(route["tracing"], route["decorator"]);
  if (const config::Node prefix = route["stat_prefix"]) {
    stats_ = std::make_unique<upstream::RouteStats>(
        io::concat(surroundings.stat_prefix, "route.", prefix.string(), '.'));
  }
}

void Route::read_direct_response(const config::Node& action, const RouteContext& context) {
  direct_ = std::make_unique<DirectResponse>(DirectResponse{
      static_cast<unsigned>(action["status"].integer()), config::read_data_source(action["body"])});
  if (action["body_format"]) direct_->format = Format::body(action["body_format"]);
  if (direct_->body.size() > context.largest_direct_body) {
    action["body"].fail(io::concat("has ", direct_->body.size(), " bytes, and the route table's ",
                                   "max_direct_response_body_size_bytes is ",
                                   context.largest_direct_body));
  }
}

Routing::Routing(const Route& route, const VirtualCluster* virtual_cluster, StreamInfo& info)
    : route_(&route),
      cluster_(route.forwarding_ ? &route.forwarding_->choose_cluster(info) : nullptr),
      virtual_cluster_(virtual_cluster) {
  info.route_name = route.name_;
  info.route_metadata = route.metadata_.get();
  if (virtual_cluster) info.virtual_cluster = virtual_cluster->name;
}

Routing Routing::to_tls() {
  Routing routing;
  routing.needs_tls_ = true;
  return routing;
}

const RouteLevel* Routing::level(mt_route_level level) const {
  if (route_ == nullptr) return nullptr;
  switch (level) {
    case MT_LEVEL_WEIGHTED_CLUSTER:
      return cluster_ ? cluster_->level.get() : nullptr;
    case MT_LEVEL_ROUTE:
      return &route_->level_;
    case MT_LEVEL_VIRTUAL_HOST:
      return &route_->surroundings_.virtual_host;
    case MT_LEVEL_ROUTE_TABLE:
      return &route_->surroundings_.table;
    default:
      return nullptr;
  }
}

const mt_route* Routing::view(StreamInfo& info, uint32_t default_buffer_limit) {
  if (view_ || (!route_ && !needs_tls_)) return view_;
  mt_route& view =
      *info.arena->make<mt_route>(mt_route{.size = sizeof(mt_route), .name = str(info.route_name)});
  if (route_ && cluster_) {
    view.cluster =
        str(cluster_->header.empty() ? cluster_->name : Headers(info.request)[cluster_->header]);
    view.buffer_limit = route_->buffer_limit_ != 0 ? route_->buffer_limit_ : default_buffer_limit;
  } else {
    describe_response(info, view);
  }
  return view_ = &view;
}

void Routing::describe_response(StreamInfo& info, mt_route& view) const {
  view.action = MT_ROUTE_DIRECT_RESPONSE;
  if (needs_tls_) {
    const Headers request = info.request;
    view.status = 301;
    view.location =
        str(info.arena->join({"https://", request[MT_TOKEN_AUTHORITY], request[MT_TOKEN_PATH]}));
  } else if (route_->redirect_) {
    view.status = route_->redirect_->status;
    view.location = str(route_->redirect_->location(info, route_->match_));
  } else {
    const Route::DirectResponse& direct = *route_->direct_;
    view.status = direct.status;
    view.body = str(direct.body);
    if (!direct.format) return;
    info.local_reply_body = direct.body;
    view.body = str(info.arena->copy(direct.format->expand(info)));
    view.content_type = str(direct.format->content_type());
  }
}

// The level that is applied last wins. As in Envoy, a weighted cluster's always comes first.
void Routing::apply_edits(const HeaderEdits RouteLevel::* edits, Headers headers,
                          const StreamInfo& info) const {
  if (cluster_ && cluster_->level) (*cluster_->level.*edits).apply(headers, &info);
  const RouteSurroundings& outer = route_->surroundings_;
  std::array levels{&route_->level_, &outer.virtual_host, &outer.table};
  if (outer.most_specific_wins) std::swap(levels.front(), levels.back());
  for (const RouteLevel* level : levels) (level->*edits).apply(headers, &info);
}

void Routing::prepare_request(const StreamInfo& info, bool tell_original) const {
  if (route_ == nullptr) return;
  const Headers request = info.request;
  apply_edits(&RouteLevel::request_edits, request, info);
  if (cluster_ == nullptr) return;

  const Forwarding& action = *route_->forwarding_;
  if (action.host_rewrite || !cluster_->host.empty()) {
    action.host_rewrite.replace(
        request, cluster_->host.empty() ? action.host_rewrite.find(info) : cluster_->host,
        tell_original);
  }
  if (!action.path_rewrite) return;
  const std::string_view original = request[MT_TOKEN_PATH];
  std::string_view rewritten = action.path_rewrite.apply(info, route_->match_);
  if (rewritten.empty()) return;
  if (!rewritten.starts_with('/')) rewritten = info.arena->join({"/", rewritten});
  if (rewritten == original) return;
  request.set(MT_TOKEN_PATH, rewritten);
  if (tell_original) request.set("x-envoy-original-path", original);
}

void Routing::prepare_response(const StreamInfo& info) const {
  if (!set_cookie_.empty()) Headers(info.response).add("set-cookie", set_cookie_);
  if (route_) apply_edits(&RouteLevel::response_edits, info.response, info);
}

void Routing::steer(const StreamInfo& info, upstream::Steering& steering) {
  if (cluster_ == nullptr) return;
  const Forwarding& action = *route_->forwarding_;
  steering.high_priority = action.high_priority;
  steering.rewrites_host = action.host_rewrite.uses_endpoint_name;
  steering.stats = {virtual_cluster_ ? &virtual_cluster_->stats : nullptr, route_->stats_.get()};
  if (cluster_->criteria) steering.criteria = cluster_->criteria->view();
  if (action.hash_policy.empty()) return;
  const HashPolicy::Result result = action.hash_policy.evaluate(info);
  steering.hash = result.hash;
  set_cookie_ = result.set_cookie;
}

}  // namespace mortise::http
