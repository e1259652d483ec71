#include "http/observe/tracing.hpp"

#include <Poco/Environment.h>
#include <Poco/String.h>

#include "config/environment.hpp"
#include "http/grpc.hpp"
#include "http/observe/log_filter.hpp"
#include "io/text.hpp"

namespace mortise::http {
namespace {

// In the order of TraceReason, as are the marks that a request's id carries.
constexpr auto kStats = std::to_array<stats::Definition>({{"not_traceable"},
                                                          {"health_check"},
                                                          {"random_sampling"},
                                                          {"service_forced"},
                                                          {"client_enabled"}});
constexpr std::string_view kMarks = "449ab";
constexpr size_t kMarkPosition = 14;
constexpr size_t kUuidSize = 36;
constexpr std::string_view kOperationHeader = "x-envoy-decorator-operation";

/// A manager has a Percent where a route has a FractionalPercent.
config::Fraction read_share(const config::Node& share, const char* runtime_key) {
  if (share.message_type().ends_with("FractionalPercent")) return {share, runtime_key};
  return {static_cast<uint64_t>(100 * (share ? share["value"].number() : 100)), 10'000,
          runtime_key};
}

TraceRules::CustomTag read_tag(const config::Node& tag) {
  std::string format = tag["value"].string();
  std::string fallback = tag["literal"]["value"].string();
  if (const config::Node variable = tag["environment"]) {
    fallback =
        Poco::Environment::get(variable["name"].string(), variable["default_value"].string());
  } else if (const config::Node header = tag["request_header"]) {
    format = io::concat("%REQ(", header["name"].string(), ")%");
    fallback = header["default_value"].string();
  } else if (const config::Node metadata = tag["metadata"]) {
    const char* kind = metadata["kind"]["route"]     ? "ROUTE:"
                       : metadata["kind"]["request"] ? "DYNAMIC:"
                                                     : "";
    format = io::concat("%METADATA(", kind, metadata["metadata_key"]["key"].string());
    for (const config::Node& step : metadata["metadata_key"]["path"].items())
      format += ':' + step["key"].string();
    format += ")%";
    fallback = metadata["default_value"].string();
  }
  return {tag["tag"].string(), Format(format, tag), fallback};
}

}  // namespace

TraceRules::TraceRules(const config::Node& tracing, const config::Node& decorator)
    : decorator(decorator["operation"].string()),
      propagates_decorator(decorator["propagate"].boolean(true)) {
  if (tracing) {
    sampling = {read_share(tracing["client_sampling"], "tracing.client_enabled"),
                read_share(tracing["random_sampling"], "tracing.random_sampling"),
                read_share(tracing["overall_sampling"], "tracing.global_enabled")};
  }
  for (const config::Node& tag : tracing["custom_tags"].items()) tags.push_back(read_tag(tag));
  if (tracing["operation"]) operation.emplace(tracing["operation"]);
  if (tracing["upstream_operation"]) upstream_operation.emplace(tracing["upstream_operation"]);
}

Tracing::Tracing(const config::Node& tracing, std::string_view stat_prefix, bool outbound,
                 bool router_wants_spans, plugin::Builder& builder)
    : rules_(tracing),
      stats_(io::concat(stat_prefix, "tracing."), kStats),
      longest_path_(tracing["max_path_tag_length"].integer(256)),
      outbound_(outbound),
      has_upstream_spans_(tracing["spawn_upstream_span"].boolean() || router_wants_spans) {
  const config::Node provider = tracing["provider"];
  if (!provider) return;
  tracer_ = builder.extension(MT_TRACER, provider);
  vtable_ = tracer_->vtable<mt_tracer>();
  plugin::Builder::require(vtable_.start && vtable_.inject && vtable_.finish, *tracer_, provider);
}

TraceReason Tracing::decide(const StreamInfo& info, const TraceRules* route) const {
  const Headers request = info.request;
  const std::string_view id = request[MT_TOKEN_X_REQUEST_ID];
  const auto& [client, random, overall] =
      *(route && route->sampling ? route->sampling : rules_.sampling);
  const uint64_t number = sampling_number(info) % 10'000;
  // A share may be of a hundred or of a million, and the id's number is of ten thousand.
  auto includes = [number](const config::Fraction& share) {
    return share.includes_per_million(number * 100);
  };

  TraceReason reason = TraceReason::not_traceable;
  const size_t earlier = id.size() == kUuidSize ? kMarks.find(id[kMarkPosition]) : 0;
  if (earlier != 0 && earlier != std::string_view::npos) {
    reason = static_cast<TraceReason>(earlier);
  } else if (request.get("x-client-trace-id") && client.includes(io::random_bits())) {
    reason = TraceReason::client_enabled;
  } else if (request.get("x-envoy-force-trace")) {
    reason = TraceReason::service_forced;
  } else if (includes(random)) {
    reason = TraceReason::random_sampling;
  }
  return includes(overall) ? reason : TraceReason::not_traceable;
}

/// A span's tags. Their text is in the arena, or lasts as long.
class Trace::Tags {
 public:
  Tags(io::Arena& arena, size_t custom)
      : arena_(arena), tags_(arena.make_array<mt_tag>(kMostBuiltIn + custom)) {}

  void add(std::string_view name, std::string_view value) {
    tags_[count_++] = {str(name), str(value)};
  }
  void add_number(std::string_view name, uint64_t value) { add(name, arena_.copy(Digits(value))); }
  /// Replaces a tag of the same name.
  void set(std::string_view name, std::string_view value) {
    count_ = std::remove_if(tags_.data(), tags_.data() + count_,
                            [&](const mt_tag& tag) { return view(tag.name) == name; }) -
             tags_.data();
    add(name, arena_.copy(value));
  }
  std::span<const mt_tag> all() const { return tags_.first(count_); }

 private:
  static constexpr size_t kMostBuiltIn = 28;

  io::Arena& arena_;
  std::span<mt_tag> tags_;
  size_t count_ = 0;
};

Trace::Trace(const Tracing& tracing, StreamInfo& info, const TraceRules* route,
             plugin::Scope& scope)
    : tracing_(tracing), info_(info), route_(route) {
  info.trace_reason = tracing.decide(info, route);
  const Headers request = info.request;
  if (const std::string_view id = request[MT_TOKEN_X_REQUEST_ID]; id.size() == kUuidSize) {
    const std::string_view mark = kMarks.substr(static_cast<size_t>(info.trace_reason), 1);
    request.set(MT_TOKEN_X_REQUEST_ID, info.arena->join({id.substr(0, kMarkPosition), mark,
                                                         id.substr(kMarkPosition + 1)}));
  }
  if (!tracing.tracer_) return;

  owner_.set_up(*tracing.tracer_, scope, *info.arena, 0);
  const mt_span_start start{sizeof(start),
                            info.arena,
                            info.request,
                            nullptr,
                            info.trace_reason != TraceReason::not_traceable,
                            tracing.is_client()};
  info.span = span_ = tracing.vtable_.start(owner_.config, &start);
  operation_ = name_operation();
  authority_ = request[MT_TOKEN_AUTHORITY];
}

std::string_view Trace::name_operation() {
  const Headers request = info_.request;
  std::string_view name = route_ ? std::string_view(route_->decorator) : "";
  if (tracing_.outbound_) {
    if (route_ && !name.empty() && route_->propagates_decorator)
      request.set(kOperationHeader, name);
    return name;
  }
  // The proxy before this one may have named it.
  if (!request[kOperationHeader].empty()) name = request[kOperationHeader];
  request.remove(kOperationHeader);
  return name;
}

void Trace::on_response(Headers response) {
  if (tracing_.outbound_ && !response[kOperationHeader].empty())
    operation_ = response[kOperationHeader];
  if (tracing_.outbound_) return response.remove(kOperationHeader);
  if (route_ && !route_->decorator.empty() && route_->propagates_decorator)
    response.set(kOperationHeader, route_->decorator);
}

void* Trace::begin_attempt(mt_headers& request) {
  if (span_ == nullptr) return nullptr;
  const mt_span_start start{sizeof(start), info_.arena, &request, span_, span_->sampled, true};
  mt_span* child =
      tracing_.has_upstream_spans_ ? tracing_.vtable_.start(owner_.config, &start) : nullptr;
  tracing_.vtable_.inject(owner_.config, child ? child : span_, &request);
  return child ? info_.arena->make<Attempt>(Attempt{child, io::Loop::current().now_us()}) : nullptr;
}

void Trace::end_attempt(void* begun, const upstream::Pool& pool, unsigned status) {
  const Attempt& attempt = *static_cast<Attempt*>(begun);
  if (!attempt.span->sampled || info_.health_check) return;
  Tags tags(*info_.arena, tracing_.rules_.tags.size() + (route_ ? route_->tags.size() : 0));
  tags.add("upstream_address", pool.endpoint().address.text());
  tags.add("peer.address", pool.endpoint().address.text());
  tags.add("http.protocol", protocol_name(info_.upstream.protocol));
  add_common_tags(tags, status);
  const std::optional<Format>& named = route_ && route_->upstream_operation
                                           ? route_->upstream_operation
                                           : tracing_.rules_.upstream_operation;
  const std::string_view operation =
      named ? info_.arena->copy(named->expand(info_))
            : info_.arena->join({"router ", pool.settings().name, " egress"});
  report(*attempt.span, operation, true, attempt.started_us, tags);
}

void Trace::add_request_tags(Tags& tags) const {
  const Headers request = info_.request;
  const std::string_view path =
      request.get("x-envoy-original-path").value_or(request[MT_TOKEN_PATH]);
  tags.add("node_id", config::environment.node_id);
  tags.add("zone", config::environment.zone);
  tags.add("guid:x-request-id", request[MT_TOKEN_X_REQUEST_ID]);
  if (const auto id = request.get("x-client-trace-id")) tags.add("guid:x-client-trace-id", *id);
  tags.add("http.url", info_.arena->join({request[MT_TOKEN_X_FORWARDED_PROTO], "://",
                                          request[MT_TOKEN_AUTHORITY],
                                          path.substr(0, tracing_.longest_path_)}));
  tags.add("http.method", request[MT_TOKEN_METHOD]);
  tags.add("http.protocol", protocol_name(info_.protocol.value_or(MT_HTTP11)));
  tags.add("downstream_cluster", request.get("x-envoy-downstream-service-cluster").value_or("-"));
  tags.add("user_agent", request.get(MT_TOKEN_USER_AGENT).value_or("-"));
  tags.add("peer.address", info_.connection->peer.ip_text());
  tags.add_number("request_size", info_.body_received);
  tags.add_number("response_size", info_.body_sent);
  if (!is_grpc(info_.request)) return;
  tags.add("grpc.path", request[MT_TOKEN_PATH]);
  tags.add("grpc.authority", request[MT_TOKEN_AUTHORITY]);
  tags.add("grpc.content_type", request[MT_TOKEN_CONTENT_TYPE]);
  tags.add_number("grpc.status_code", grpc_status_of(info_));
}

void Trace::add_common_tags(Tags& tags, unsigned status) const {
  tags.add("component", "proxy");
  if (!info_.upstream.cluster.empty()) {
    tags.add("upstream_cluster", info_.upstream.cluster);
    tags.add("upstream_cluster.name", info_.upstream.cluster);
  }
  tags.add_number("http.status_code", status);
  std::string flags;
  append_flags(info_.flags, kShortFlagNames, flags);
  tags.add("response_flags", info_.arena->copy(flags));
  if (status == 0 || status >= 500) tags.add("error", "true");

  for (const TraceRules* rules : {&tracing_.rules_, route_}) {
    if (rules == nullptr) continue;
    for (const auto& [name, format, fallback] : rules->tags) {
      std::string_view value = format.expand(info_);
      if (value.empty()) value = fallback;
      if (!value.empty()) tags.set(name, value);
    }
  }
}

void Trace::finish() {
  if (info_.health_check) info_.trace_reason = TraceReason::health_check;
  tracing_.stats_[static_cast<uint32_t>(info_.trace_reason)].add();
  if (span_ == nullptr || !span_->sampled || info_.health_check) return;
  Tags tags(*info_.arena, tracing_.rules_.tags.size() + (route_ ? route_->tags.size() : 0));
  add_request_tags(tags);
  add_common_tags(tags, info_.status);
  const std::optional<Format>& named =
      route_ && route_->operation ? route_->operation : tracing_.rules_.operation;
  if (named) operation_ = info_.arena->copy(named->expand(info_));
  report(*span_, operation_, tracing_.is_client(), info_.started_us, tags);
}

void Trace::report(const mt_span& span, std::string_view operation, bool is_client,
                   uint64_t started_us, const Tags& tags) {
  const std::string_view authority = operation.empty() ? authority_ : "";
  if (operation.empty())
    operation = tracing_.outbound_ ? info_.arena->join({"egress ", authority}) : "ingress";
  const mt_span_report report{
      .size = sizeof(report),
      .operation = str(operation),
      .is_client = is_client,
      .start_us = io::Loop::wall_time_us(started_us),
      .duration_us = std::max<uint64_t>(io::Loop::current().now_us() - started_us, 1),
      .local_address = str(info_.connection->local.text()),
      .tags = tags.all().data(),
      .tag_count = tags.all().size(),
      .authority = str(authority)};
  tracing_.vtable_.finish(&owner_, &span, &report);
}

}  // namespace mortise::http
