#pragma once

#include <atomic>
#include <memory>

#include "config/metadata.hpp"
#include "io/timer_wheel.hpp"
#include "net/address.hpp"
#include "upstream/circuit_breaker.hpp"
#include "upstream/cluster_stats.hpp"

namespace mortise::net {
class TlsContext;
}

namespace mortise::upstream {

/// What health checks and outlier detection have found. Main thread only.
struct Health {
  bool unchecked = false;  ///< It is to be checked, and has not been yet.
  bool failed_check = false;
  bool check_timed_out = false;
  bool degraded = false;
  uint32_t checks_against = 0;  ///< In a row, of those that contradict `failed_check`.

  bool ejected = false;
  uint32_t ejections = 0;     ///< It falls again while the endpoint stays in.
  io::Millis changed_ms = 0;  ///< When it was last ejected or let back in.
  io::Millis ejected_for = 0;
  std::array<int64_t, 4> outcomes_seen{};  ///< The outlier stats at the last sweep.

  io::Millis since_ms = 0;  ///< When it was added, or last passed a check after failing.
};

/// An endpoint's identity. Pools, counters and health hang on it, so they last as long as it is
/// published, through edits of its cluster and reloads of plugins.
struct Endpoint : std::enable_shared_from_this<Endpoint> {
  Endpoint(net::Address where, std::string_view name) : address(std::move(where)), hostname(name) {}

  const net::Address address;
  const std::string hostname;
  const stats::PrivateGroup stats{kEndpointStats};
  Tally connections;
  Tally requests;  ///< Kept only if the balancer reads it.
  /// In a row, by OutlierRules::Streak. Kept only under outlier detection.
  std::array<std::atomic<uint32_t>, 3> streaks{};
  Health health;
};

struct Locality {
  auto operator<=>(const Locality&) const = default;

  std::string region;
  std::string zone;
  std::string sub_zone;
};

/// An endpoint as one publication describes it.
struct Member {
  std::shared_ptr<Endpoint> endpoint;
  uint32_t weight = 1;
  uint32_t priority = 0;
  std::shared_ptr<const Locality> locality;
  uint32_t locality_weight = 0;
  mt_health_status status = MT_HEALTH_UNKNOWN;
  config::MetadataPtr metadata;
  config::MetadataPtr locality_metadata;
  std::shared_ptr<const net::TlsContext> tls;         ///< Null for plain text.
  std::shared_ptr<const net::Address> fallback;       ///< Or null.
  std::shared_ptr<const net::Address> check_address;  ///< Or null.
  std::string check_hostname;
  bool skip_checks = false;
  bool leaving = false;  ///< It is no longer published, and stays only while it passes its checks.
};

}  // namespace mortise::upstream
