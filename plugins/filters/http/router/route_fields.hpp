#pragma once

#include <memory>
#include <optional>

#include "internal_redirect.hpp"
#include "mirror.hpp"
#include "retry_policy.hpp"

namespace router {

/// The router's business in a RouteAction, a VirtualHost or a RouteConfiguration. What the message
/// does not have stays at its default.
struct RouteFields {
  explicit RouteFields(const mortise::Setup& setup);

  Millis timeout;
  std::optional<Millis> max_grpc_timeout;
  Millis grpc_timeout_offset;
  unsigned cluster_not_found_status;
  std::optional<bool> hedges;
  bool tells_backend_attempts;
  bool tells_client_attempts;
  bool tells_timeout_retries;
  std::unique_ptr<const RetryPolicy> retry;
  std::unique_ptr<const RedirectPolicy> redirect;
  std::vector<MirrorPolicy> mirrors;
};

/// The fields at each level of a request's route, of which the most specific applies.
class RouteLevels {
 public:
  RouteLevels() = default;
  explicit RouteLevels(mt_filter* filter)
      : route(at(filter, MT_LEVEL_ROUTE)),
        host(at(filter, MT_LEVEL_VIRTUAL_HOST)),
        table(at(filter, MT_LEVEL_ROUTE_TABLE)) {}

  /// Or null.
  const RetryPolicy* retry() const { return (route->retry ? route : host)->retry.get(); }
  bool hedges() const { return route->hedges.value_or(host->hedges.value_or(false)); }
  const std::vector<MirrorPolicy>& mirrors() const {
    if (!route->mirrors.empty()) return route->mirrors;
    return host->mirrors.empty() ? table->mirrors : host->mirrors;
  }

  const RouteFields* route = nullptr;
  const RouteFields* host = nullptr;
  const RouteFields* table = nullptr;

 private:
  static const RouteFields* at(mt_filter* filter, mt_route_level level) {
    return static_cast<const RouteFields*>(mortise::services.route->fields(filter, level));
  }
};

}  // namespace router
