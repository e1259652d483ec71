#include "failure_reply.hpp"

#include <algorithm>

namespace router {
namespace {

std::string_view reset_reason(mt_failure failure) {
  switch (failure) {
    case MT_FAILURE_OVERFLOW:
      return "overflow";
    case MT_FAILURE_CONNECT:
      return "remote connection failure";
    case MT_FAILURE_CONNECT_TIMEOUT:
      return "connection timeout";
    case MT_FAILURE_RESET:
      return "remote reset";
    case MT_FAILURE_REFUSED:
      return "remote refused stream reset";
    case MT_FAILURE_PROTOCOL_ERROR:
      return "protocol error";
    case MT_FAILURE_INVALID_REQUEST:
      return "local reset";
    default:
      return "connection termination";
  }
}

mt_flag reset_flag(mt_failure failure) {
  switch (failure) {
    case MT_FAILURE_OVERFLOW:
      return MT_FLAG_UO;
    case MT_FAILURE_CONNECT:
    case MT_FAILURE_CONNECT_TIMEOUT:
      return MT_FLAG_UF;
    case MT_FAILURE_RESET:
    case MT_FAILURE_REFUSED:
      return MT_FLAG_UR;
    case MT_FAILURE_PROTOCOL_ERROR:
      return MT_FLAG_UPE;
    case MT_FAILURE_INVALID_REQUEST:
      return MT_FLAG_LR;
    default:
      return MT_FLAG_UC;
  }
}

FailureReply describe_reset(mt_failure failure, std::string_view cause, bool response_began) {
  const std::string reason(reset_reason(failure));
  FailureReply reply{
      .status = failure == MT_FAILURE_PROTOCOL_ERROR ? 502U : 503U,
      .flag = reset_flag(failure),
      .body = "upstream connect error or disconnect/reset before headers. reset reason: " + reason,
      .details = response_began ? "upstream_reset_after_response_started{" + reason
                                : "upstream_reset_before_response_started{" + reason,
      .marker = failure == MT_FAILURE_OVERFLOW ? "x-envoy-overloaded" : ""};
  // The cause is for the log alone: it can name backends and their certificates.
  if (!cause.empty()) reply.details.append("|").append(cause);
  reply.details += '}';
  std::ranges::replace(reply.details, ' ', '_');
  return reply;
}

}  // namespace

FailureReply describe(mt_failure failure, std::string_view cause, bool response_began) {
  switch (failure) {
    case MT_FAILURE_NO_CLUSTER:
      return {503, MT_FLAG_NC, "", "cluster_not_found"};
    case MT_FAILURE_NO_ENDPOINT:
      return {503, MT_FLAG_UH, "no healthy upstream", "no_healthy_upstream"};
    case MT_FAILURE_FORBIDDEN:
      return {403, MT_FLAG_UH, "destination not allowed", "destination_not_allowed"};
    case MT_FAILURE_DROPPED:
      return {503, MT_FLAG_DO, "drop overload", "drop_overload", "x-envoy-drop-overload"};
    case MT_FAILURE_MAX_DURATION:
      return {504, MT_FLAG_UMSDR, "upstream max stream duration reached",
              "upstream_max_stream_duration_reached"};
    default:
      return describe_reset(failure, cause, response_began);
  }
}

FailureReply describe(Deadline deadline, bool grpc) {
  const auto timed_out = [&](const char* details, const char* timer) {
    FailureReply reply{504, MT_FLAG_UT, "upstream request timeout", details};
    if (grpc) reply.body.append(" (").append(timer).append(")");
    return reply;
  };
  if (deadline == Deadline::route) return timed_out("response_timeout", "route timeout");
  if (deadline == Deadline::per_try)
    return timed_out("upstream_per_try_timeout", "per_try_timeout");
  return timed_out("upstream_per_try_idle_timeout", "per_try_idle_timeout");
}

}  // namespace router
