#pragma once

#include "io/loop.hpp"
#include "upstream/endpoint.hpp"

namespace mortise::upstream {

/// The part of outlier detection that runs on workers, as each outcome is known.
struct OutlierRules : std::enable_shared_from_this<OutlierRules> {
  enum Streak : uint8_t { server_errors, gateway_errors, local_failures };

  /// From an envoy.config.cluster.v3.OutlierDetection.
  explicit OutlierRules(const config::Node& config);

  void note_response(Endpoint& endpoint, unsigned status) const;
  /// No response came. Unless local failures are kept apart, this counts as `as_status`.
  void note_local_failure(Endpoint& endpoint, unsigned as_status) const;

  const std::array<uint32_t, 3> limits;  ///< By Streak.
  const bool splits_origins;
  /// [main] Hears that a streak has reached its limit. It is empty once the detector has gone.
  std::function<void(Endpoint&, Streak)> on_streak;

 private:
  void note_status(Endpoint& endpoint, unsigned status) const;
  void note(Endpoint& endpoint, Streak streak, bool failed) const;

  const std::shared_ptr<io::Mailbox> main_ = io::Loop::current().mailbox();
};

}  // namespace mortise::upstream
