#include "control_headers.hpp"

#include <algorithm>
#include <new>

#include "conditions.hpp"

namespace router {
namespace {

constexpr std::string_view kRetryOn = "x-envoy-retry-on";
constexpr std::string_view kRetryGrpcOn = "x-envoy-retry-grpc-on";

struct Field {
  std::string_view name;
  ControlHeaders::Value ControlHeaders::* member;
};

constexpr Field kFields[] = {
    {"x-envoy-upstream-rq-timeout-ms", &ControlHeaders::timeout},
    {"x-envoy-upstream-rq-per-try-timeout-ms", &ControlHeaders::per_try_timeout},
    {"x-envoy-upstream-rq-timeout-alt-response", &ControlHeaders::timeout_alt_response},
    {"x-envoy-hedge-on-per-try-timeout", &ControlHeaders::hedge},
    {kRetryOn, &ControlHeaders::retry_on},
    {kRetryGrpcOn, &ControlHeaders::retry_grpc_on},
    {"x-envoy-max-retries", &ControlHeaders::max_retries},
    {"x-envoy-retriable-status-codes", &ControlHeaders::retriable_statuses},
    {"x-envoy-retriable-header-names", &ControlHeaders::retriable_headers},
};

constexpr ControlHeaders kNone;

bool may_be_control(const mt_header& header) {
  return header.token == MT_TOKEN_NONE && mortise::view(header.name).starts_with("x-envoy-");
}

}  // namespace

const ControlHeaders& ControlHeaders::take(mortise::Headers request) {
  if (std::ranges::none_of(request, may_be_control)) return kNone;
  auto& taken = *new (mt_arena_alloc(request.raw()->arena, sizeof(ControlHeaders))) ControlHeaders;
  for (const auto& [name, member] : kFields) {
    taken.*member = request.get(name);
    if (taken.*member) request.remove(name);
  }
  request.remove("x-envoy-upstream-alt-stat-name");
  return taken;
}

bool is_valid_control(std::string_view name, std::string_view value) {
  if (name == kRetryOn) return parse_http_conditions(value).all_known;
  if (name == kRetryGrpcOn) return parse_grpc_conditions(value).all_known;
  return mortise::parse_number(value).has_value();
}

}  // namespace router
