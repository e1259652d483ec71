#include "upstream/circuit_breaker.hpp"

#include <algorithm>

namespace mortise::upstream {
namespace {

/// Envoy uses the first entry for each priority.
config::Node entry_for(const config::Node& thresholds, int priority) {
  config::Node found;
  for (const config::Node& entry : thresholds.items()) {
    if (entry["priority"].integer() != priority) continue;
    if (found) {
      entry.accept();
    } else {
      found = entry;
    }
  }
  return found;
}

}  // namespace

Limits::Limits(const config::Node& breakers, int priority) {
  const config::Node entry = entry_for(breakers["thresholds"], priority);
  connections = entry["max_connections"].integer(connections);
  pending_requests = entry["max_pending_requests"].integer(pending_requests);
  requests = entry["max_requests"].integer(requests);
  retries = entry["max_retries"].integer(retries);
  if (const config::Node budget = entry["retry_budget"]) {
    retries = budget["min_retry_concurrency"].integer(3);
    retry_budget =
        (budget["budget_percent"] ? budget["budget_percent"]["value"].number() : 20) / 100;
  }
  connections_per_endpoint =
      entry_for(breakers["per_host_thresholds"], priority)["max_connections"].integer(UINT32_MAX);
}

uint32_t Limits::retries_allowed(const Usage& usage, uint32_t just_answered) const {
  const uint32_t under_way =
      usage.requests.count() + usage.pending_requests.count() + just_answered;
  return std::max(retries, static_cast<uint32_t>(retry_budget * under_way));
}

}  // namespace mortise::upstream
