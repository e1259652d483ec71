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

}  // namespace

FailureReply describe(mt_failure failure, std::string_view cause) {
  if (failure == MT_FAILURE_NO_CLUSTER) return {503, "", "cluster_not_found"};
  if (failure == MT_FAILURE_NO_ENDPOINT) return {503, "no healthy upstream", "no_healthy_upstream"};
  if (failure == MT_FAILURE_TIMEOUT) return {504, "upstream request timeout", "response_timeout"};

  const std::string reason(reset_reason(failure));
  FailureReply reply{
      .status = failure == MT_FAILURE_PROTOCOL_ERROR ? 502U : 503U,
      .body = "upstream connect error or disconnect/reset before headers. reset reason: " + reason,
      .details = "upstream_reset_before_response_started{" + reason};
  // The cause is for the log alone: it can name backends and their certificates.
  if (!cause.empty()) reply.details.append("|").append(cause);
  reply.details += '}';
  std::ranges::replace(reply.details, ' ', '_');
  return reply;
}

}  // namespace router
