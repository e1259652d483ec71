// What consistent-hashing balancers share. Each choice here is Envoy's, to the bit, so that a fleet
// of both proxies sends a key to one endpoint.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "load_balancer.hpp"

namespace mortise {

/// Envoy's ConsistentHashingLbConfig.
struct Hashing {
  explicit Hashing(const Config& config)
      : by_hostname(config["use_hostname_for_hashing"].boolean()),
        balance_percent(config["hash_balance_factor"].integer()) {}

  /// Where that message is in a balancer's config.
  static Config find(const Config& config) {
    return policy_config(config, "common_lb_config")["consistent_hashing_lb_config"];
  }

  /// The text that decides an endpoint's places in a table.
  std::string_view key_of(const mt_endpoint& endpoint) const {
    const mt_metadata_fields fields = services.metadata->fields(endpoint.metadata, str("envoy.lb"));
    for (const mt_metadata_field& field : std::span(fields.items, fields.count)) {
      const bool is_text = view(field.json).starts_with('"') && field.text.size != 0;
      if (view(field.key) == "hash_key" && is_text) return view(field.text);
    }
    return view(by_hostname && endpoint.hostname.size != 0 ? endpoint.hostname : endpoint.address);
  }

  bool by_hostname;
  uint64_t balance_percent;  ///< The most load on an endpoint, against the average; or 0.
};

/// A gauge that describes the table that was built last.
class TableGauge {
 public:
  explicit TableGauge(std::string_view name) : gauge_(name) {}
  TableGauge(const TableGauge&) = delete;
  TableGauge& operator=(const TableGauge&) = delete;
  ~TableGauge() { set(0); }

  void set(int64_t value) { gauge_.add(value - std::exchange(shown_, value)); }

 private:
  Gauge gauge_;
  int64_t shown_ = 0;
};

/// The cursor for a `Table` that has `size_t find(hash, repick)` and `Hashing hashing`. It passes
/// over endpoints that hold more than their bound of the active requests.
template <typename Table>
class HashCursor {
 public:
  static constexpr bool kUsesHash = true;
  static constexpr bool kCountsRequests = true;

  HashCursor(const Table& table, Candidates candidates)
      : table_(table),
        candidates_(candidates),
        order_(table.hashing.balance_percent == 0 ? 0 : candidates.size()) {}

  size_t pick(const mt_pick_request& request) {
    const size_t home = table_.find(request.hash, request.repick);
    // No bound is below one request.
    if (order_.empty() || active_requests(*candidates_[home]) <= 1) return home;
    uint64_t active = 1;
    for (const mt_candidate* candidate : candidates_) active += active_requests(*candidate);
    const uint64_t places = (active * table_.hashing.balance_percent + 99) / 100;
    return fullness(home, places) <= 1 ? home : overflow(home, places, request.hash);
  }

 private:
  double fullness(size_t index, uint64_t places) const {
    const mt_candidate& candidate = *candidates_[index];
    const double bound = std::ceil(static_cast<double>(places) * candidate.share);
    return active_requests(candidate) / std::max(bound, 1.0);
  }

  /// The first with room, in an order that the hash shuffles; or else the least full.
  size_t overflow(size_t home, uint64_t places, uint64_t hash) {
    std::iota(order_.begin(), order_.end(), 0);
    std::mt19937 dice(hash);
    size_t best = home;
    for (size_t i = 0; i < order_.size(); ++i) {
      std::swap(order_[i], order_[i + roll(dice, order_.size() - i)]);
      const double found = fullness(order_[i], places);
      if (found <= 1) return order_[i];
      if (found < fullness(best, places)) best = order_[i];
    }
    return best;
  }

  static size_t roll(std::mt19937& dice, size_t sides) {
    const uint64_t width = (uint64_t{1} << 32) / sides;
    for (;;) {
      if (const size_t side = dice() / width; side < sides) return side;
    }
  }

  const Table& table_;
  Candidates candidates_;
  std::vector<uint32_t> order_;  ///< Room for the shuffle. Empty if load is not bounded.
};

}  // namespace mortise
