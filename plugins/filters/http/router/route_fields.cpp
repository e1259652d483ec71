#include "route_fields.hpp"

namespace router {
namespace {

using mortise::Config;

unsigned status_named(const std::string& name) {
  if (name == "NOT_FOUND") return 404;
  return name == "INTERNAL_SERVER_ERROR" ? 500 : 503;
}

}  // namespace

RouteFields::RouteFields(const mortise::Setup& setup)
    : timeout(setup.config["timeout"].duration(std::chrono::seconds(15))),
      grpc_timeout_offset(setup.config["grpc_timeout_offset"].duration()),
      cluster_not_found_status(
          status_named(setup.config["cluster_not_found_response_code"].string())),
      tells_backend_attempts(setup.config["include_request_attempt_count"].boolean()),
      tells_client_attempts(setup.config["include_attempt_count_in_response"].boolean()),
      tells_timeout_retries(setup.config["include_is_timeout_retry_header"].boolean()),
      redirect(RedirectPolicy::read(setup.config)) {
  const Config config = setup.config;
  if (const Config longest = config["max_grpc_timeout"]) max_grpc_timeout = longest.duration();
  // In Envoy, a route that has this message has neither of the older timeouts.
  if (config["max_stream_duration"]) {
    timeout = {};
    max_grpc_timeout.reset();
  }
  if (const Config policy = config["retry_policy"]) retry = std::make_unique<RetryPolicy>(policy);
  if (const Config policy = config["hedge_policy"]) {
    hedges = policy["hedge_on_per_try_timeout"].boolean();
    // Envoy does not act on these two.
    policy["initial_requests"].ignore();
    policy["additional_request_chance"].ignore();
  }
  for (const Config policy : config["request_mirror_policies"].items())
    mirrors.emplace_back(policy);
}

}  // namespace router
