#pragma once

#include <cstdint>
#include <string_view>

namespace router {

/// The reasons to retry that `retry_on` can name.
enum Condition : uint32_t {
  k5xx = 1U << 0,
  kGatewayError = 1U << 1,
  kReset = 1U << 2,
  kResetBeforeRequest = 1U << 3,
  kConnectFailure = 1U << 4,
  kRefusedStream = 1U << 5,
  kRetriable4xx = 1U << 6,
  kListedStatus = 1U << 7,
  kListedHeader = 1U << 8,
  kRateLimited = 1U << 9,
  kHttp3Failure = 1U << 10,
  kGrpcCancelled = 1U << 11,
  kGrpcDeadlineExceeded = 1U << 12,
  kGrpcResourceExhausted = 1U << 13,
  kGrpcInternal = 1U << 14,
  kGrpcUnavailable = 1U << 15,
};

struct Conditions {
  uint32_t bits = 0;
  bool all_known = true;
};

/// Each reads a comma-separated list, and skips the words that it does not know.
Conditions parse_http_conditions(std::string_view list);
Conditions parse_grpc_conditions(std::string_view list);

/// The condition that covers this value of grpc-status, or 0.
uint32_t condition_of_grpc_status(std::string_view status);

}  // namespace router
