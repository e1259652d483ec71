// Cluster types that keep state while they discover. See abi/cluster.h and abi/dns.h.
#pragma once

#include <span>

#include "cluster.hpp"
#include "owner.hpp"

namespace mortise {

/// The base of a cluster's discovery. It begins in `on_start`, and an exception ends it.
template <typename Settings>
class Discovery : public Job {
 public:
  const Settings& settings() const { return *static_cast<const Settings*>(raw()->config); }

  /// Publishes `endpoints` under the policy of `base`.
  void publish(mt_assignment base, std::span<const mt_endpoint> endpoints) const {
    std::vector<const mt_endpoint*> pointers;
    pointers.reserve(endpoints.size());
    for (const mt_endpoint& endpoint : endpoints) pointers.push_back(&endpoint);
    base.size = sizeof(base);
    base.endpoints = {pointers.data(), pointers.size()};
    services.cluster->publish(raw(), &base);
  }
};

/// The vtable of a type whose discovery is a `D`.
template <typename D>
MORTISE_PRIVATE constexpr mt_cluster_type cluster_type(
    decltype(mt_cluster_type::pick) pick = nullptr) {
  return {.size = sizeof(mt_cluster_type),
          .state_size = Hosted<D>::kStateSize,
          .start = Hosted<D>::template start<>,
          .stop = Hosted<D>::finish,
          .pick = pick};
}

/// The vtable of a type that has no endpoints of its own, and picks with `Settings::pick`.
template <typename Settings>
MORTISE_PRIVATE constexpr mt_cluster_type picking_cluster_type() {
  return {.size = sizeof(mt_cluster_type),
          .start =
              [](mt_owner* discovery) noexcept {
                const mt_assignment nothing{.size = sizeof(nothing)};
                services.cluster->publish(discovery, &nothing);
              },
          .pick =
              [](void* config, const mt_pick_request* request) noexcept {
                return static_cast<const Settings*>(config)->pick(*request);
              }};
}

/// Calls `listener.on_resolved(const mt_resolution&)` after each lookup, until the owner ends.
template <typename Listener>
void watch_name(const Owner& owner, const mt_dns* dns, std::string_view name, Listener& listener) {
  auto resolved = [](mt_owner* self, void* argument, const mt_resolution* resolution) noexcept {
    Owner::guard(self, [&] { static_cast<Listener*>(argument)->on_resolved(*resolution); });
  };
  services.dns->watch(owner.raw(), dns, str(name), resolved, &listener);
}

/// Envoy's counters of a cluster's attempts to learn its endpoints.
struct UpdateStats {
  explicit UpdateStats(const std::string& prefix)
      : attempts(prefix + "update_attempt"),
        successes(prefix + "update_success"),
        failures(prefix + "update_failure"),
        empty(prefix + "update_empty"),
        unchanged(prefix + "update_no_rebuild") {}

  Counter attempts;
  Counter successes;
  Counter failures;
  Counter empty;
  Counter unchanged;
};

}  // namespace mortise
