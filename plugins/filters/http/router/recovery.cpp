// What the router does when an attempt goes wrong: it retries, hedges, redirects or gives up.
#include "copies.hpp"
#include "router.hpp"

namespace router {

using mortise::Buffer;
using mortise::Headers;
using mortise::services;

void Router::keep(Buffer data) {
  if (kept_ == nullptr) kept_ = services.buffer->create(raw()->arena);
  share_body(kept_, data);
  if (latest_->live) enforce_buffer_limit();
}

// Until an attempt has a connection the client is paused, so what is kept is bounded without the
// limit, and a failure to connect can be retried whatever the body's size.
void Router::enforce_buffer_limit() {
  const uint64_t limit = is_tunnel_ ? 0 : route_->buffer_limit;
  if (kept_ == nullptr || kept_->size <= limit || backing_off_ ||
      !services.upstream->was_sent(latest_->upstream))
    return;
  services.upstream->note(latest_->upstream, MT_EVENT_RETRY_OR_SHADOW_ABANDONED);
  drop_kept_body();
}

void Router::drop_kept_body() {
  if (kept_) Buffer(std::exchange(kept_, nullptr)).drain();
  retries_.forgo();
  matched_ = nullptr;
}

/// Returns true if the response is not for the client.
bool Router::intercept(Attempt& attempt, Headers response) {
  enforce_buffer_limit();
  const bool retriable = retries_ && retries_.covers(response);
  if (retriable && !attempt.replaced)
    schedule_retry(attempt, retries_.requested_wait(response), /*after_timeout=*/false);
  if (retries_ && !retriable && attempt.earlier)
    services.upstream->note(attempt.upstream, MT_EVENT_RETRY_SUCCESS);

  const bool awaits_better = retriable && has_hope(&attempt);
  if (!awaits_better && !follow_redirect(attempt, response)) return false;
  services.upstream->cancel(attempt.upstream, /*timed_out=*/false);
  retire(attempt);
  return true;
}

bool Router::follow_redirect(Attempt& attempt, Headers response) {
  const RedirectPolicy* policy = levels_.route->redirect.get();
  if (policy == nullptr || !policy->covers(response.status())) return false;
  const bool followed = request_ended_ && matched_ != nullptr &&
                        policy->follow(*this, matched_, kept_, response, settings().unfollowed);
  services.upstream->note(attempt.upstream, followed ? MT_EVENT_INTERNAL_REDIRECT_SUCCEEDED
                                                     : MT_EVENT_INTERNAL_REDIRECT_FAILED);
  if (followed) {
    settle_on(nullptr);
    route_timeout_.stop();
  }
  return followed;
}

void Router::on_failure(Attempt& attempt, mt_failure failure, std::string_view cause) {
  retire(attempt);
  enforce_buffer_limit();
  if (!attempt.replaced && retries_.covers(failure, services.upstream->was_sent(attempt.upstream)))
    schedule_retry(attempt, std::nullopt, /*after_timeout=*/false);
  if (!has_hope()) fail(failure, cause);
}

void Router::on_try_timeout(Attempt& attempt, Deadline deadline) {
  const bool per_try = deadline == Deadline::per_try;
  services.upstream->note(attempt.upstream,
                          per_try ? MT_EVENT_PER_TRY_TIMEOUT : MT_EVENT_PER_TRY_IDLE_TIMEOUT);
  enforce_buffer_limit();
  if (per_try && timeouts_.hedges) {
    if (retries_) schedule_retry(attempt, std::nullopt, /*after_timeout=*/true);
    return;
  }
  const bool was_sent = services.upstream->was_sent(attempt.upstream);
  services.upstream->cancel(attempt.upstream, /*timed_out=*/false);
  retire(attempt);
  if (!attempt.replaced && retries_.covers(MT_FAILURE_TIMEOUT, was_sent))
    schedule_retry(attempt, std::nullopt, /*after_timeout=*/true);
  if (!has_hope()) fail(deadline);
}

void Router::on_route_timeout() {
  // The timeout is counted once, even if it finds no attempt under way.
  services.upstream->cancel((winner_ ? winner_ : latest_)->upstream, /*timed_out=*/true);
  fail(Deadline::route);
}

void Router::schedule_retry(Attempt& attempt, std::optional<Millis> requested_wait,
                            bool after_timeout) {
  if (!retries_.spend()) {
    services.upstream->note(attempt.upstream, MT_EVENT_RETRY_LIMIT_EXCEEDED);
    return add_flag(MT_FLAG_URX);
  }
  if (!services.upstream->claim_retry(attempt.upstream)) return add_flag(MT_FLAG_UO);
  services.upstream->note(attempt.upstream, requested_wait ? MT_EVENT_BACKOFF_RATELIMITED
                                                           : MT_EVENT_BACKOFF_EXPONENTIAL);
  attempt.replaced = true;
  backing_off_ = true;
  retries_timeout_ = after_timeout;
  if (!back_off_) back_off_ = make_timer([this] { retry(); });
  back_off_.start(requested_wait ? *requested_wait : retries_.next_back_off());
}

void Router::retry() {
  backing_off_ = false;
  const Headers headers = request_headers();
  const Millis elapsed(completed_ms_ != 0 ? services.timer->now_ms() - completed_ms_ : 0);
  timeouts_.announce(headers, elapsed, settings().envoy_headers);
  if (levels_.host->tells_timeout_retries)
    headers.set("x-envoy-is-timeout-retry", retries_timeout_ ? "true" : "false");

  mt_part rest{.end = request_ended_};
  if (const auto kept_trailers = trailers(MT_REQUEST); kept_trailers && request_ended_)
    rest.trailers = kept_trailers->raw();
  if (kept_) {
    rest.body = services.buffer->create(raw()->arena);
    share_body(rest.body, kept_);
  }
  const bool has_rest = rest.body != nullptr || rest.trailers != nullptr;
  if (const mt_failure failure = start_attempt(headers, request_ended_ && !has_rest)) {
    if (!has_hope()) fail(failure, "");
    return;
  }
  const bool blocked = has_rest && !services.upstream->send(latest_->upstream, &rest);
  services.stream->pause_request(raw(), blocked);
  if (completed_ms_ != 0) start_timers(*latest_);
}

/// Whether an attempt is under way or to come.
bool Router::has_hope(const Attempt* apart_from) const {
  for (const Attempt* attempt = latest_; attempt != nullptr; attempt = attempt->earlier) {
    if (attempt->live && attempt != apart_from) return true;
  }
  return backing_off_;
}

void Router::fail(mt_failure failure, std::string_view cause) {
  FailureReply answer = describe(failure, cause, response_began_);
  if (failure == MT_FAILURE_NO_CLUSTER) {
    settings().no_cluster.add();
    answer.status = levels_.route->cluster_not_found_status;
  }
  if (failure == MT_FAILURE_MAX_DURATION && !request_ended_) answer.status = 408;
  if (response_began_) settings().late_resets.add();
  fail(answer);
}

void Router::fail(Deadline deadline) {
  FailureReply answer = describe(deadline, is_grpc(request_headers()));
  if (timeouts_.answers_no_content) {
    answer.status = 204;
    answer.body.clear();
  }
  fail(answer);
}

void Router::fail(const FailureReply& answer) {
  settle_on(nullptr);
  route_timeout_.stop();
  services.stream->pause_request(raw(), false);
  const Headers extra = make_headers();
  if (!answer.marker.empty() && settings().envoy_headers) extra.set(answer.marker, "true");
  tell_attempts(extra);
  add_flag(answer.flag);
  reply(answer.status, answer.body, answer.details, extra);
}

}  // namespace router
