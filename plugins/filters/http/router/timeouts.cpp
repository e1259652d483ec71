#include "timeouts.hpp"

#include <algorithm>

namespace router {
namespace {

using mortise::Digits;
using mortise::Headers;

constexpr uint64_t kLargestGrpcAmount = 99'999'999;

/// Leaves `limit` alone unless the header is a number.
void override_with(const ControlHeaders::Value& header, Millis& limit) {
  constexpr uint64_t kLongest = uint64_t{1} << 48;  // Safe to add to any clock.
  if (!header) return;
  if (const auto number = mortise::parse_number(*header))
    limit = Millis(std::min(*number, kLongest));
}

/// Zero if the value is malformed.
Millis parse_grpc_timeout(std::string_view value) {
  namespace chrono = std::chrono;
  if (value.empty()) return {};
  const auto amount = mortise::parse_number(value.substr(0, value.size() - 1));
  if (!amount || *amount > kLargestGrpcAmount) return {};
  switch (value.back()) {
    case 'H':
      return chrono::hours(*amount);
    case 'M':
      return chrono::minutes(*amount);
    case 'S':
      return chrono::seconds(*amount);
    case 'm':
      return Millis(*amount);
    case 'u':
      return ceil<Millis>(chrono::microseconds(*amount));
    case 'n':
      return ceil<Millis>(chrono::nanoseconds(*amount));
    default:
      return {};
  }
}

void set_grpc_timeout(Headers request, Millis limit) {
  uint64_t amount = limit.count();
  char unit = 'm';
  for (const auto& [larger, factor] : {std::pair{'S', 1000}, {'M', 60}, {'H', 60}}) {
    if (amount <= kLargestGrpcAmount) break;
    amount /= factor;
    unit = larger;
  }
  request.set(MT_TOKEN_GRPC_TIMEOUT, std::string(Digits(amount)) + unit);
}

Millis grpc_limit(Headers request, Millis longest, Millis offset) {
  Millis limit = parse_grpc_timeout(request[MT_TOKEN_GRPC_TIMEOUT]);
  if (limit > offset) limit -= offset;
  return longest.count() != 0 && (limit.count() == 0 || limit > longest) ? longest : limit;
}

}  // namespace

bool is_grpc(Headers request) {
  const std::string_view type = request[MT_TOKEN_CONTENT_TYPE];
  return type == "application/grpc" || type.starts_with("application/grpc+");
}

Timeouts::Timeouts(const RouterSettings& settings, const RouteLevels& levels,
                   const ControlHeaders& controls, Headers request)
    : overall(levels.route->timeout),
      hedges(controls.hedge == "true" || (controls.hedge != "false" && levels.hedges())),
      follows_grpc_timeout(levels.route->max_grpc_timeout && is_grpc(request)),
      answers_no_content(controls.timeout_alt_response.has_value()) {
  const RouteFields& route = *levels.route;
  if (follows_grpc_timeout)
    overall = grpc_limit(request, *route.max_grpc_timeout, route.grpc_timeout_offset);
  const ControlHeaders::Value expected = settings.respects_expected_timeout
                                             ? request.get(MT_TOKEN_X_ENVOY_EXPECTED_RQ_TIMEOUT_MS)
                                             : std::nullopt;
  override_with(expected ? expected : controls.timeout, overall);

  if (const RetryPolicy* policy = levels.retry()) {
    per_try = policy->per_try_timeout;
    per_try_idle = policy->per_try_idle_timeout;
  }
  override_with(controls.per_try_timeout, per_try);
  if (overall.count() != 0 && per_try >= overall) per_try = {};
}

void Timeouts::announce(Headers request, Millis elapsed, bool envoy_headers) const {
  Millis expected = hedges || per_try.count() == 0 ? overall : per_try;
  if (expected.count() == 0) return;
  if (overall.count() != 0) expected = std::clamp(overall - elapsed, Millis(1), expected);
  if (envoy_headers) request.set(MT_TOKEN_X_ENVOY_EXPECTED_RQ_TIMEOUT_MS, Digits(expected.count()));
  if (follows_grpc_timeout) set_grpc_timeout(request, expected);
}

}  // namespace router
