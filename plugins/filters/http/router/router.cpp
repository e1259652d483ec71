// envoy.filters.http.router: does what the request's route says, and relays the response.
#include <mortise/filter.hpp>

#include "failure_reply.hpp"

namespace router {
namespace {

using mortise::Buffer;
using mortise::Digits;
using mortise::Headers;
using mortise::services;
using mortise::view;

struct RouterSettings {
  explicit RouterSettings(const mortise::Setup& setup)
      : status_stats(setup.config["dynamic_stats"].boolean(true)),
        envoy_headers(!setup.config["suppress_envoy_headers"].boolean()),
        requests(setup.stat_prefix + "rq_total"),
        direct_responses(setup.stat_prefix + "rq_direct_response"),
        no_route(setup.stat_prefix + "no_route"),
        no_cluster(setup.stat_prefix + "no_cluster") {}

  bool status_stats;
  bool envoy_headers;
  mortise::Counter requests;
  mortise::Counter direct_responses;
  mortise::Counter no_route;
  mortise::Counter no_cluster;
};

struct RouteFields {
  explicit RouteFields(const mortise::Setup& setup)
      : timeout(setup.config["timeout"].duration(std::chrono::seconds(15))) {}

  std::chrono::milliseconds timeout;
};

class Router : public mortise::Filter<RouterSettings> {
 public:
  static constexpr bool kTerminal = true;

  mt_verdict on_request_headers(Headers headers, bool end) {
    settings().requests.add();
    route_ = services.route->route(raw());
    if (route_ == nullptr) {
      settings().no_route.add();
      return reply(404, "", "route_not_found");
    }
    if (route_->action == MT_ROUTE_DIRECT_RESPONSE) {
      settings().direct_responses.add();
      const Headers extra = make_headers();
      if (route_->location.size != 0) extra.set(MT_TOKEN_LOCATION, view(route_->location));
      if (route_->content_type.size != 0)
        extra.set(MT_TOKEN_CONTENT_TYPE, view(route_->content_type));
      return reply(route_->status, view(route_->body), "direct_response", extra);
    }
    forward(headers, end);
    return MT_CONTINUE;
  }

  mt_verdict on_request_body(Buffer data, bool end) {
    send({.body = data.raw(), .end = end && !trailers(MT_REQUEST)});
    return MT_CONTINUE;
  }

  mt_verdict on_request_trailers(Headers trailers) {
    send({.trailers = trailers.raw(), .end = true});
    return MT_CONTINUE;
  }

  void on_response_blocked(bool blocked) {
    if (upstream_) services.upstream->pause(upstream_, blocked);
  }

 private:
  uint64_t timeout_ms() const {
    return static_cast<const RouteFields*>(services.route->fields(raw(), MT_LEVEL_ROUTE))
        ->timeout.count();
  }

  void forward(Headers headers, bool end) {
    if (settings().envoy_headers && timeout_ms() != 0) {
      headers.set(MT_TOKEN_X_ENVOY_EXPECTED_RQ_TIMEOUT_MS, Digits(timeout_ms()));
    }
    services.route->prepare_request(raw(), settings().envoy_headers);

    const mt_upstream_options options{.size = sizeof(options),
                                      .cluster = route_->cluster,
                                      .callbacks = &kCallbacks,
                                      .skip_status_stats = !settings().status_stats,
                                      .is_attempt = true};
    const mt_part first{.headers = headers.raw(), .end = end};
    mt_failure failure = MT_FAILURE_NONE;
    upstream_ = services.upstream->start(raw(), &options, &first, &failure);
    if (upstream_ == nullptr) return on_failure(failure, "");
    if (end) on_request_sent();
  }

  void send(const mt_part& part) {
    if (upstream_ == nullptr) return;
    if (!services.upstream->send(upstream_, &part)) services.stream->pause_request(raw(), true);
    if (part.end) on_request_sent();
  }

  void on_request_sent() {
    request_sent_ms_ = services.timer->now_ms();
    if (timeout_ms() == 0) return;
    timeout_ = make_timer([this] {
      services.upstream->cancel(upstream_, /*timed_out=*/true);
      on_failure(MT_FAILURE_TIMEOUT, "");
    });
    timeout_.start(std::chrono::milliseconds(timeout_ms()));
  }

  void on_response(const mt_part& part) {
    if (part.headers && settings().envoy_headers && request_sent_ms_ != 0 &&
        !mt_status_is_interim(mt_headers_status(part.headers))) {
      Headers(part.headers)
          .set(MT_TOKEN_X_ENVOY_UPSTREAM_SERVICE_TIME,
               Digits(services.timer->now_ms() - request_sent_ms_));
    }
    if (part.end) forget_upstream();
    services.stream->respond(raw(), &part);
  }

  void on_failure(mt_failure failure, std::string_view cause) {
    forget_upstream();
    if (failure == MT_FAILURE_NO_CLUSTER) settings().no_cluster.add();
    const Headers extra = make_headers();
    if (failure == MT_FAILURE_OVERFLOW && settings().envoy_headers) {
      extra.set("x-envoy-overloaded", "true");
    }
    const FailureReply answer = describe(failure, cause);
    reply(answer.status, answer.body, answer.details, extra);
  }

  void forget_upstream() {
    upstream_ = nullptr;
    timeout_.stop();
  }

  static const mt_upstream_callbacks kCallbacks;

  const mt_route* route_ = nullptr;
  mt_upstream* upstream_ = nullptr;  ///< Null once the response is over.
  mortise::Timer timeout_;
  uint64_t request_sent_ms_ = 0;
};

const mt_upstream_callbacks Router::kCallbacks = {
    .response =
        [](mt_filter* filter, void*, const mt_part* part) noexcept {
          mortise::filter_object<Router>(filter).on_response(*part);
        },
    .failed =
        [](mt_filter* filter, void*, mt_failure failure, mt_str cause) noexcept {
          mortise::filter_object<Router>(filter).on_failure(failure, view(cause));
        },
    .writable = [](mt_filter* filter,
                   void*) noexcept { services.stream->pause_request(filter, false); }};

}  // namespace
}  // namespace router

MORTISE_PLUGIN(.name = "router", .version = MORTISE_VERSION,
               .factories = {
                   mortise::http_filter<router::Router>(
                       "envoy.filters.http.router",
                       "type.googleapis.com/envoy.extensions.filters.http.router.v3.Router"),
                   mortise::factory<router::RouteFields>(MT_HTTP_FILTER_FIELDS,
                                                         "envoy.filters.http.router", nullptr,
                                                         nullptr)})
