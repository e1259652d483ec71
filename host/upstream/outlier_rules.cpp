#include "upstream/outlier_rules.hpp"

namespace mortise::upstream {

OutlierRules::OutlierRules(const config::Node& config)
    : limits{static_cast<uint32_t>(config["consecutive_5xx"].integer(5)),
             static_cast<uint32_t>(config["consecutive_gateway_failure"].integer(5)),
             static_cast<uint32_t>(config["consecutive_local_origin_failure"].integer(5))},
      splits_origins(config["split_external_local_origin_errors"].boolean()) {}

void OutlierRules::note_response(Endpoint& endpoint, unsigned status) const {
  if (splits_origins) {
    endpoint.stats[local_successes].add();
    note(endpoint, local_failures, false);
  }
  note_status(endpoint, status);
}

void OutlierRules::note_local_failure(Endpoint& endpoint, unsigned as_status) const {
  if (!splits_origins) return note_status(endpoint, as_status);
  endpoint.stats[EndpointStat::local_failures].add();
  note(endpoint, local_failures, true);
}

void OutlierRules::note_status(Endpoint& endpoint, unsigned status) const {
  endpoint.stats[status >= 500 ? external_failures : external_successes].add();
  note(endpoint, gateway_errors, status >= 502 && status <= 504);
  note(endpoint, server_errors, status >= 500);
}

void OutlierRules::note(Endpoint& endpoint, Streak streak, bool failed) const {
  std::atomic<uint32_t>& length = endpoint.streaks[streak];
  if (!failed) {
    // Reading first keeps workers from fighting over the cache line while all is well.
    if (length.load(std::memory_order_relaxed) != 0) length.store(0, std::memory_order_relaxed);
  } else if (length.fetch_add(1, std::memory_order_relaxed) + 1 == limits[streak]) {
    main_->post([self = shared_from_this(), culprit = endpoint.shared_from_this(), streak] {
      culprit->streaks[streak] = 0;
      if (self->on_streak) self->on_streak(*culprit, streak);
    });
  }
}

}  // namespace mortise::upstream
