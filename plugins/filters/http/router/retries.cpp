#include "retries.hpp"

#include <algorithm>

#include "conditions.hpp"

namespace router {
namespace {

using mortise::Headers;
using mortise::parse_number;
using mortise::services;

// Each attempt keeps some of the stream's memory until the stream ends.
constexpr uint32_t kMostRetries = 10'000;

bool any_matches(const std::vector<const mt_header_matcher*>& matchers, Headers headers) {
  return std::ranges::any_of(matchers, [&](const mt_header_matcher* matcher) {
    return services.matcher->header_matches(matcher, headers.raw());
  });
}

template <typename Predicate>
bool any_item(const ControlHeaders::Value& header, Predicate predicate) {
  for (std::string_view list = header.value_or(""); !list.empty();) {
    if (predicate(mortise::trim(mortise::take_until(list, ',')))) return true;
  }
  return false;
}

std::optional<Millis> read_wait(const RetryPolicy::ResetHeader& header, Headers response) {
  using std::chrono::seconds;
  const std::optional<uint32_t> number = parse_number<uint32_t>(response[header.name]);
  if (!number) return std::nullopt;
  if (!header.is_timestamp) return seconds(*number);
  const auto now = floor<seconds>(std::chrono::system_clock::now().time_since_epoch());
  if (seconds(*number) < now) return std::nullopt;
  return seconds(*number) - now;
}

}  // namespace

Retries::Retries(const RetryPolicy& policy, const ControlHeaders& controls, Headers request)
    : policy_(&policy), controls_(&controls), conditions_(policy.conditions) {
  if (controls.retry_on) conditions_ |= parse_http_conditions(*controls.retry_on).bits;
  if (controls.retry_grpc_on) conditions_ |= parse_grpc_conditions(*controls.retry_grpc_on).bits;
  if (!policy.request_matchers.empty() && !any_matches(policy.request_matchers, request)) forgo();
  const auto asked = parse_number<uint32_t>(controls.max_retries.value_or(""));
  left_ = std::min(asked.value_or(policy.retries), kMostRetries);
}

bool Retries::covers(Headers response) const {
  if (response.get("x-envoy-ratelimited")) return (conditions_ & kRateLimited) != 0;
  const unsigned status = response.status();
  uint32_t met = condition_of_grpc_status(response[MT_TOKEN_GRPC_STATUS]);
  if (status >= 500 && status < 600) met |= k5xx;
  if (status >= 502 && status <= 504) met |= kGatewayError;
  if (status == 409) met |= kRetriable4xx;
  return (conditions_ & met) != 0 || ((conditions_ & kListedStatus) != 0 && lists_status(status)) ||
         ((conditions_ & kListedHeader) != 0 && lists_header_of(response));
}

bool Retries::covers(mt_failure failure, bool was_sent) const {
  if (failure == MT_FAILURE_OVERFLOW) return false;
  uint32_t met = k5xx | kGatewayError | kReset;
  if (!was_sent) met |= kResetBeforeRequest;
  if (failure == MT_FAILURE_CONNECT || failure == MT_FAILURE_CONNECT_TIMEOUT)
    met |= kConnectFailure;
  if (failure == MT_FAILURE_REFUSED) met |= kRefusedStream;
  return (conditions_ & met) != 0;
}

bool Retries::lists_status(unsigned status) const {
  return std::ranges::count(policy_->statuses, status) != 0 ||
         any_item(controls_->retriable_statuses,
                  [&](std::string_view item) { return parse_number(item) == status; });
}

bool Retries::lists_header_of(Headers response) const {
  return any_matches(policy_->response_matchers, response) ||
         any_item(controls_->retriable_headers,
                  [&](std::string_view name) { return response.get(name).has_value(); });
}

bool Retries::spend() {
  if (left_ == 0) return false;
  --left_;
  return true;
}

std::optional<Millis> Retries::requested_wait(Headers response) const {
  for (const RetryPolicy::ResetHeader& header : policy_->reset_headers) {
    const std::optional<Millis> wait = read_wait(header, response);
    if (!wait || *wait > policy_->longest_reset) continue;
    if (wait->count() == 0) break;
    return *wait + Millis(services.environment->random() % (wait->count() / 2));
  }
  return std::nullopt;
}

void Retries::steer(mt_upstream_options& options) const {
  options.repicks = policy_->repicks;
  options.attempts_per_priority = policy_->attempts_per_priority;
  options.may_repeat = policy_->may_repeat;
  options.omitted = policy_->omitted.data();
  options.omitted_count = policy_->omitted.size();
}

}  // namespace router
