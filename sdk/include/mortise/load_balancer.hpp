// Load balancers in C++. See abi/load_balancer.h.
#pragma once

#include <span>

#include "plugin.hpp"

namespace mortise {

using Candidates = std::span<const mt_candidate* const>;

/// Always 0 unless the balancer counts requests.
inline uint32_t active_requests(const mt_candidate& candidate) {
  return __atomic_load_n(candidate.active_requests, __ATOMIC_RELAXED);
}

/// Whether the balancer was chosen by `lb_policy`, which makes its config the whole Cluster.
inline bool is_cluster(const Config& config) {
  return config.type() == "envoy.config.cluster.v3.Cluster";
}

/// The balancer's own message, which a Cluster keeps in `field`.
inline Config policy_config(const Config& config, std::string_view field) {
  return is_cluster(config) ? config[field] : config;
}

/// An envoy.config.core.v3.RuntimeDouble.
class RuntimeNumber {
 public:
  RuntimeNumber(const Config& config, double if_unset)
      : key_(config["runtime_key"].string()),
        default_(config ? config["default_value"].number() : if_unset) {}

  double value() const { return services.environment->runtime_number(str(key_), default_); }

 private:
  std::string key_;
  double default_;
};

/// A factory for a balancer. An exception from a table or a cursor ends the process.
///
/// Each worker has a `Cursor` for each group, whose `size_t pick(const mt_pick_request&)` gives the
/// index of a candidate. It is constructed from `(const Table&, Candidates)`. A `Table` is made
/// once for each group from `(Settings&, Candidates)`; without one, the cursor gets the settings.
/// The cursor may declare `kCountsRequests` and `kUsesHash` to be true.
template <typename Settings, typename Cursor, typename Table = Settings>
MORTISE_PRIVATE mt_factory load_balancer(const char* name, const char* type_url) {
  static constexpr mt_load_balancer kBalancer = [] {
    mt_load_balancer balancer{.size = sizeof(mt_load_balancer)};
    balancer.counts_requests = requires { requires Cursor::kCountsRequests; };
    balancer.uses_hash = requires { requires Cursor::kUsesHash; };
    if constexpr (!std::is_same_v<Table, Settings>) {
      balancer.create_table = [](void* settings, mt_group group) noexcept -> void* {
        // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): abort, as the host does.
        return new Table(*static_cast<Settings*>(settings), Candidates(group.items, group.count));
      };
      balancer.release_table = [](void* table) noexcept { delete static_cast<Table*>(table); };
    }
    balancer.create_cursor = [](void* table, mt_group group, uint64_t) noexcept -> void* {
      // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): abort, as the host does.
      return new Cursor(*static_cast<const Table*>(table), Candidates(group.items, group.count));
    };
    balancer.release_cursor = [](void* cursor) noexcept { delete static_cast<Cursor*>(cursor); };
    balancer.pick = [](void* cursor, const mt_pick_request* request) noexcept {
      return mt_pick{MT_PICK_ENDPOINT, static_cast<Cursor*>(cursor)->pick(*request)};
    };
    return balancer;
  }();
  return factory<Settings>(MT_LOAD_BALANCER, name, type_url, &kBalancer);
}

}  // namespace mortise
