#include "conditions.hpp"

#include <algorithm>
#include <span>

#include <mortise/text.hpp>

namespace router {
namespace {

struct Word {
  std::string_view name;
  Condition condition;
  std::string_view grpc_status = {};
};

constexpr Word kHttpWords[] = {
    {"5xx", k5xx},
    {"gateway-error", kGatewayError},
    {"reset", kReset},
    {"reset-before-request", kResetBeforeRequest},
    {"connect-failure", kConnectFailure},
    {"refused-stream", kRefusedStream},
    {"retriable-4xx", kRetriable4xx},
    {"retriable-status-codes", kListedStatus},
    {"retriable-headers", kListedHeader},
    {"envoy-ratelimited", kRateLimited},
    {"http3-post-connect-failure", kHttp3Failure},
};

constexpr Word kGrpcWords[] = {
    {"cancelled", kGrpcCancelled, "1"},
    {"deadline-exceeded", kGrpcDeadlineExceeded, "4"},
    {"resource-exhausted", kGrpcResourceExhausted, "8"},
    {"internal", kGrpcInternal, "13"},
    {"unavailable", kGrpcUnavailable, "14"},
};

Conditions parse(std::string_view list, std::span<const Word> words) {
  Conditions conditions;
  while (!list.empty()) {
    const std::string_view name = mortise::trim(mortise::take_until(list, ','));
    const auto word = std::ranges::find(words, name, &Word::name);
    if (word != words.end()) {
      conditions.bits |= word->condition;
    } else {
      conditions.all_known = false;
    }
  }
  return conditions;
}

}  // namespace

Conditions parse_http_conditions(std::string_view list) { return parse(list, kHttpWords); }

Conditions parse_grpc_conditions(std::string_view list) { return parse(list, kGrpcWords); }

uint32_t condition_of_grpc_status(std::string_view status) {
  for (const Word& word : kGrpcWords) {
    if (word.grpc_status == status) return word.condition;
  }
  return 0;
}

}  // namespace router
