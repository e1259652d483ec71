#include "router.hpp"

#include "copies.hpp"

namespace router {

using mortise::Buffer;
using mortise::Digits;
using mortise::Headers;
using mortise::services;
using mortise::view;

namespace {

constexpr std::string_view kAttemptCount = "x-envoy-attempt-count";

// For a request that asks for retries on a route without a policy.
const RetryPolicy kDefaultRetryPolicy;

}  // namespace

const mt_upstream_callbacks Router::kCallbacks = {
    .response =
        [](mt_filter* filter, void* attempt, const mt_part* part) noexcept {
          guard(filter, [&] {
            mortise::filter_object<Router>(filter).on_response(*static_cast<Attempt*>(attempt),
                                                               *part);
          });
        },
    .failed =
        [](mt_filter* filter, void* attempt, mt_failure failure, mt_str cause) noexcept {
          guard(filter, [&] {
            mortise::filter_object<Router>(filter).on_failure(*static_cast<Attempt*>(attempt),
                                                              failure, view(cause));
          });
        },
    .writable = [](mt_filter* filter,
                   void*) noexcept { services.stream->pause_request(filter, false); }};

mt_verdict Router::on_request_headers(Headers headers, bool end) {
  settings().requests.add();
  route_ = services.route->route(raw());
  if (route_ == nullptr) {
    settings().no_route.add();
    add_flag(MT_FLAG_NR);
    return reply(404, "", "route_not_found");
  }
  if (route_->action == MT_ROUTE_DIRECT_RESPONSE) return answer_directly();
  if (!passes_strict_check(headers)) return MT_HOLD;
  forward(headers, end);
  return MT_CONTINUE;
}

mt_verdict Router::on_request_body(Buffer data, bool end) {
  send({.body = data.raw(), .end = end && !trailers(MT_REQUEST)});
  return MT_CONTINUE;
}

mt_verdict Router::on_request_trailers(Headers trailers) {
  send({.trailers = trailers.raw(), .end = true});
  return MT_CONTINUE;
}

void Router::on_response_blocked(bool blocked) {
  if (winner_ && winner_->live) services.upstream->pause(winner_->upstream, blocked);
}

mt_verdict Router::answer_directly() const {
  settings().direct_responses.add();
  const Headers extra = make_headers();
  if (route_->location.size != 0) extra.set(MT_TOKEN_LOCATION, view(route_->location));
  if (route_->content_type.size != 0) extra.set(MT_TOKEN_CONTENT_TYPE, view(route_->content_type));
  return reply(route_->status, view(route_->body), "direct_response", extra);
}

bool Router::passes_strict_check(Headers headers) const {
  for (const std::string& name : settings().strict_headers) {
    const std::optional<std::string_view> value = headers.get(name);
    if (!value || is_valid_control(name, *value)) continue;
    add_flag(MT_FLAG_IH);
    reply(400, "invalid header '" + name + "' with value '" + std::string(*value) + "'",
          "request_headers_failed_strict_check{" + name + "}");
    return false;
  }
  return true;
}

void Router::forward(Headers headers, bool end) {
  levels_ = RouteLevels(raw());
  is_tunnel_ = !end && (headers.get(MT_TOKEN_UPGRADE) || headers[MT_TOKEN_METHOD] == "CONNECT");
  if (levels_.route->redirect && !is_tunnel_) matched_ = copy_headers(headers, raw()->arena).raw();

  const ControlHeaders& controls = ControlHeaders::take(headers);
  timeouts_ = Timeouts(settings(), levels_, controls, headers);
  timeouts_.announce(headers, {}, settings().envoy_headers);
  services.route->prepare_request(raw(), settings().envoy_headers);
  if (const RetryPolicy* policy = levels_.retry();
      policy || controls.retry_on || controls.retry_grpc_on) {
    retries_ = Retries(policy ? *policy : kDefaultRetryPolicy, controls, headers);
  }

  const std::vector<MirrorPolicy>& mirrors = levels_.mirrors();
  const bool is_mirrored = !mirrors.empty() && !is_tunnel_;
  const std::string_view authority = is_mirrored ? headers[MT_TOKEN_AUTHORITY] : "";
  if (const mt_failure failure = start_attempt(headers, end)) return fail(failure, "");
  // After the attempt, so that the copies carry the trace context that it was given.
  if (is_mirrored) mirrors_.start(raw(), mirrors, {headers, authority, end, timeouts_.overall});
  if (end) on_request_complete();
}

mt_failure Router::start_attempt(Headers headers, bool end) {
  if (levels_.host->tells_backend_attempts) headers.set(kAttemptCount, Digits(attempts_ + 1));
  auto* attempt = new (mt_arena_alloc(raw()->arena, sizeof(Attempt))) Attempt{.earlier = latest_};
  mt_upstream_options options{.size = sizeof(options),
                              .cluster = route_->cluster,
                              .callbacks = &kCallbacks,
                              .argument = attempt,
                              .skip_status_stats = !settings().status_stats,
                              .is_attempt = true};
  if (latest_) {
    options.previous = latest_->upstream;
    retries_.steer(options);
  }
  const mt_part first{.headers = headers.raw(), .end = end};
  mt_failure failure = MT_FAILURE_NONE;
  attempt->upstream = services.upstream->start(raw(), &options, &first, &failure);
  if (failure != MT_FAILURE_NO_CLUSTER) ++attempts_;
  if (attempt->upstream == nullptr) return failure;
  attempt->live = true;
  latest_ = attempt;
  return MT_FAILURE_NONE;
}

void Router::send(const mt_part& part) {
  if (latest_ == nullptr) return;
  mirrors_.send(part);
  if (part.body && (retries_ || matched_)) keep(part.body);
  if (latest_->live) {
    if (!services.upstream->send(latest_->upstream, &part))
      services.stream->pause_request(raw(), true);
  } else {
    if (part.body) Buffer(part.body).drain();
    if (backing_off_ && !part.end) services.stream->pause_request(raw(), true);
  }
  if (part.end) on_request_complete();
}

void Router::on_request_complete() {
  request_ended_ = true;
  if (is_tunnel_ || (!latest_->live && !backing_off_)) return;
  completed_ms_ = services.timer->now_ms();
  if (timeouts_.overall.count() != 0) {
    route_timeout_ = make_timer([this] { on_route_timeout(); });
    route_timeout_.start(timeouts_.overall);
  }
  if (latest_->live) start_timers(*latest_);
}

void Router::start_timers(Attempt& attempt) {
  if (timeouts_.per_try.count() != 0 && !response_began_) {
    attempt.timeout = make_timer([this, &attempt] { on_try_timeout(attempt, Deadline::per_try); });
    attempt.timeout.start(timeouts_.per_try);
  }
  if (timeouts_.per_try_idle.count() != 0) {
    attempt.idle_timeout =
        make_timer([this, &attempt] { on_try_timeout(attempt, Deadline::per_try_idle); });
    attempt.idle_timeout.start(timeouts_.per_try_idle);
  }
}

void Router::on_response(Attempt& attempt, const mt_part& part) {
  if (part.headers) {
    if (mt_status_is_interim(mt_headers_status(part.headers))) {
      settle_on(&attempt);
    } else if ((retries_ || levels_.route->redirect) && intercept(attempt, part.headers)) {
      if (part.body) Buffer(part.body).drain();
      return;
    } else {
      begin_response(attempt, part.headers);
    }
  }
  if (attempt.idle_timeout) attempt.idle_timeout.start(timeouts_.per_try_idle);
  // The other direction of a tunnel may go on.
  if (part.end && !is_tunnel_) {
    retire(attempt);
    route_timeout_.stop();
  }
  services.stream->respond(raw(), &part);
}

void Router::begin_response(Attempt& attempt, Headers headers) {
  settle_on(&attempt);
  response_began_ = true;
  attempt.timeout.stop();
  if (settings().envoy_headers && completed_ms_ != 0) {
    headers.set(MT_TOKEN_X_ENVOY_UPSTREAM_SERVICE_TIME,
                Digits(services.timer->now_ms() - completed_ms_));
  }
  tell_attempts(headers);
  services.record->set_details(services.record->of(raw()), mortise::str("via_upstream"));
}

/// Ends every other attempt, and the chance of any more. `winner` may be null.
void Router::settle_on(Attempt* winner) {
  winner_ = winner;
  for (Attempt* attempt = latest_; attempt != nullptr; attempt = attempt->earlier) {
    if (attempt == winner || !attempt->live) continue;
    services.upstream->cancel(attempt->upstream, /*timed_out=*/false);
    retire(*attempt);
  }
  back_off_.stop();
  backing_off_ = false;
  drop_kept_body();
}

void Router::tell_attempts(Headers response) const {
  if (levels_.host->tells_client_attempts && attempts_ != 0)
    response.set(kAttemptCount, Digits(attempts_));
}

void Router::retire(Attempt& attempt) {
  attempt.live = false;
  attempt.timeout.stop();
  attempt.idle_timeout.stop();
}

}  // namespace router
