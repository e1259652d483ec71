// A stream's request: how it is admitted, routed and given to the filters.

#include "http/stream.hpp"
#include "net/pressure.hpp"

namespace mortise::http {
namespace {

constexpr uint32_t kMostRestarts = 32;

}  // namespace

void Stream::take_request() {
  net::Parcel& inbox = exchange_.inbox;
  info_.body_received += inbox.body.size;
  if (inbox.end) {
    info_.request_ended_us = io::Loop::current().now_us();
    if (request_timer_) request_timer_->stop();
  }
  if (inbox.headers && ending_ == Ending::none && !response_closed_) begin_request();
  request_.push(inbox);
}

void Stream::begin_request() {
  const Headers headers = info_.request = exchange_.inbox.headers;
  info_.protocol = exchange_.protocol;
  answers_head_ = headers[MT_TOKEN_METHOD] == "HEAD";
  if (!config_.bypasses_overload && net::pressure.refuse_requests.applies()) {
    info_.add_flag(MT_FLAG_OM);
    return reply({503, "envoy overloaded", "overload", nullptr, downstream_rq_overload_close});
  }
  if (const std::optional<LocalReply> refusal = config_.policy.admit_request(info_)) {
    const bool is_malformed =
        refusal->details == HeaderPolicy::kUnderscore && exchange_.protocol >= MT_HTTP2;
    return is_malformed ? reset(refusal->details) : reply(*refusal);
  }
  if (!info_.internal) {
    for (const std::string& name : config_.routes.internal_only_headers)
      headers.remove(io::to_lower(name));
  }
  if (!config_.passes_expect_on &&
      mt_equal_lower(str(headers[MT_TOKEN_EXPECT]), str("100-continue"))) {
    headers.remove(MT_TOKEN_EXPECT);
    const Headers go_ahead = mt_headers_create(&arena_, 1);
    go_ahead.set(MT_TOKEN_STATUS, "100");
    send_interim(go_ahead.raw());
  }
  route_request();
}

void Stream::route_request() {
  match_route();
  if (config_.tracing && trace_ == nullptr) {
    trace_ =
        arena_.make<Trace>(*config_.tracing, info_,
                           routing_.route() ? routing_.route()->tracing() : nullptr, first_scope_);
  }
  if (config_.logs_at_start) config_.logs.write(info_, LogType::start);
  FilterChains::Chain chain = config_.filters.usual;
  if (admit_tunnel(chain)) return start_filters(chain);
  reply({403, "", "upgrade_failed", nullptr, downstream_rq_ws_on_non_ws_route});
}

// Returns false if the request asks for a tunnel that it may not have.
bool Stream::admit_tunnel(FilterChains::Chain& chain) {
  const Headers request = info_.request;
  const Forwarding* action = routing_.forwarding();
  const std::string_view method = request[MT_TOKEN_METHOD];
  const std::string_view type = method == "CONNECT" ? method : request[MT_TOKEN_UPGRADE];
  if (type.empty()) {
    const Forwarding::Upgrade* connect =
        action && method == "POST" ? action->upgrade("connect") : nullptr;
    tunnels_bytes_ = connect && connect->enabled && connect->allows_post;
    return true;
  }
  if (method == "CONNECT" && routing_.route() == nullptr) return true;  // It gets a 404.

  const Forwarding::Upgrade* by_route = action ? action->upgrade(type) : nullptr;
  const FilterChains::Upgrade* by_manager = config_.filters.upgrade(type);
  if (by_route ? !by_route->enabled : !by_manager || !by_manager->enabled) return false;
  if (by_manager) chain = by_manager->chain;
  tunnels_bytes_ = by_route && by_route->terminates;
  if (!std::exchange(is_tunnel_, true)) {
    count(downstream_cx_upgrades_total);
    count(downstream_cx_upgrades_active);
  }
  if (request_timer_) request_timer_->stop();
  return true;
}

bool Stream::is_enabled(size_t filter_index) const {
  const FilterSpec& spec = config_.filters.all[filter_index];
  if (spec.vtable.terminal) return true;
  for (int level = 0; level < MT_LEVEL_COUNT; ++level) {
    const RouteLevel* settings = routing_.level(static_cast<mt_route_level>(level));
    if (const auto enabled = settings ? settings->for_filter(filter_index).enabled : std::nullopt)
      return *enabled;
  }
  return !spec.disabled;
}

void Stream::start_filters(FilterChains::Chain chain) {
  const std::span<FilterSlot> slots = arena_.make_array<FilterSlot>(chain.count);
  size_t count = 0;
  for (size_t index = chain.first; index < chain.first + chain.count; ++index) {
    if (!is_enabled(index)) continue;
    const FilterSpec& spec = config_.filters.all[index];
    FilterSlot& filter = slots[count++];
    filter.set_up(*spec.instance, *scope_, arena_, spec.vtable.state_size);
    filter.stream = this;
    filter.vtable = &spec.vtable;
    filter.index = index;
  }
  filters_ = slots.first(count);
  request_.set_filters(filters_);
  response_.set_filters(filters_);
  for (FilterSlot& filter : filters_) {
    if (filter.vtable->start) filter.vtable->start(&filter);
  }
}

void Stream::match_route() {
  routing_ = config_.routes.match(info_);
  follow_route_timers();
}

void Stream::prepare_request(bool tell_original) {
  tells_original_ = tell_original;
  if (std::exchange(request_prepared_, true)) return;
  // The edits may name the cluster, and no attempt has yet recorded it.
  if (routing_.forwarding()) info_.upstream.cluster = view(route()->cluster);
  routing_.prepare_request(info_, tell_original);
}

const RouteLevel::ForFilter* Stream::route_entry(const FilterSlot& filter,
                                                 mt_route_level level) const {
  const RouteLevel* settings = routing_.level(level);
  return settings ? &settings->for_filter(filter.index) : nullptr;
}

bool Stream::restart(const mt_part& request) {
  const bool is_possible = !over_ && ending_ == Ending::none && info_.request_ended_us != 0 &&
                           !response_closed_ && responder_ == nullptr &&
                           info_.restarts < kMostRestarts && request.headers != nullptr;
  if (!is_possible) return false;
  ending_ = Ending::restart;
  request_.stop();
  produced_.add({request.headers, request.body, request.trailers, true});
  wake();
  return true;
}

void Stream::take_restart() {
  // While they finish, the old filters can no more act than if the stream were over.
  over_ = true;
  end_filters();
  over_ = false;
  scope_ = arena_.make<plugin::Scope>();
  open_scope(first_scope_.buffer_limit);
  filters_ = {};
  for (Pipeline* pipeline : {&request_, &response_}) {
    pipeline->restart();
    pipeline->set_filters({});
  }
  request_pauses_ = 0;
  request_prepared_ = false;
  produced_interim_ = nullptr;

  net::Parcel request;
  request.take(produced_);
  ++info_.restarts;
  info_.summary = nullptr;
  info_.request = request.headers;
  route_request();
  request_.push(request);
  wake();
}

upstream::Steering Stream::steering() {
  upstream::Steering steering{
      .downstream = exchange_.protocol, .internal = info_.internal, .as_bytes = tunnels_bytes_};
  if (info_.connection->local_restored)
    steering.original_destination = info_.connection->local.text();
  routing_.steer(info_, steering);
  return steering;
}

void Stream::rewrite_host(mt_headers& request, std::string_view hostname) {
  if (Headers(&request)[MT_TOKEN_AUTHORITY] != hostname)
    routing_.forwarding()->host_rewrite.replace(&request, hostname, tells_original_);
}

// The stream itself stands for an attempt that has a line in a log, and no span.
void* Stream::begin_attempt(mt_headers& request) {
  void* span = trace_ ? trace_->begin_attempt(request) : nullptr;
  return span == nullptr && !config_.attempt_logs.empty() ? this : span;
}

void Stream::end_attempt(void* begun, const upstream::Pool& pool, unsigned status) {
  if (begun != this) trace_->end_attempt(begun, pool, status);
  const unsigned own_status = std::exchange(info_.status, status);
  config_.attempt_logs.write(info_, LogType::upstream_end);
  info_.status = own_status;
}

}  // namespace mortise::http
