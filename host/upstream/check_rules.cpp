#include "upstream/check_rules.hpp"

#include "io/random.hpp"
#include "io/text.hpp"

namespace mortise::upstream {

CheckRules::CheckRules(const config::Node& check)
    : timeout(check["timeout"].milliseconds()),
      interval(check["interval"].milliseconds()),
      initial_jitter(check["initial_jitter"].milliseconds()),
      interval_jitter(check["interval_jitter"].milliseconds()),
      jitter_percent(check["interval_jitter_percent"].integer()),
      no_traffic_interval(check["no_traffic_interval"].milliseconds(60'000)),
      no_traffic_healthy_interval(
          check["no_traffic_healthy_interval"].milliseconds(no_traffic_interval)),
      unhealthy_interval(check["unhealthy_interval"].milliseconds(interval)),
      unhealthy_edge_interval(check["unhealthy_edge_interval"].milliseconds(unhealthy_interval)),
      healthy_edge_interval(check["healthy_edge_interval"].milliseconds(interval)),
      unhealthy_threshold(check["unhealthy_threshold"].integer()),
      healthy_threshold(check["healthy_threshold"].integer()),
      reuses_connection(check["reuse_connection"].boolean(true)),
      transport_criteria(check["transport_socket_match_criteria"]) {}

plugin::InstancePtr CheckRules::build_checker(const config::Node& check, plugin::Builder& builder,
                                              std::string_view stat_prefix) {
  plugin::InstancePtr checker;
  for (const char* kind : {"http", "tcp", "grpc"}) {
    if (const config::Node config = check[io::concat(kind, "_health_check")]) {
      checker = builder.named(MT_HEALTH_CHECKER, io::concat("envoy.health_checkers.", kind), config,
                              stat_prefix);
    }
  }
  if (!checker)
    checker = builder.extension(MT_HEALTH_CHECKER, check["custom_health_check"], stat_prefix);
  plugin::Builder::require(checker->vtable<mt_health_checker>().start, *checker, check);
  return checker;
}

bool CheckRules::judge(Health& health, mt_probe_result result) const {
  const bool passed = result == MT_PROBE_HEALTHY || result == MT_PROBE_DEGRADED;
  const bool is_first = std::exchange(health.unchecked, false);
  if (passed) health.degraded = result == MT_PROBE_DEGRADED;
  if (passed != health.failed_check) {
    health.checks_against = 0;
    return false;
  }
  const bool at_once = passed ? is_first : result == MT_PROBE_UNHEALTHY;
  if (++health.checks_against < (passed ? healthy_threshold : unhealthy_threshold) && !at_once)
    return false;
  health.checks_against = 0;
  health.failed_check = !passed;
  return true;
}

io::Millis CheckRules::next_delay(const Health& health, bool changed, bool has_traffic) const {
  const bool on_edge = !changed && health.checks_against != 0;
  io::Millis delay = 0;
  if (!has_traffic) {
    delay = health.failed_check ? no_traffic_interval : no_traffic_healthy_interval;
  } else if (on_edge) {
    // The last probe disagreed with the endpoint's state, and the next may change it.
    delay = health.failed_check ? healthy_edge_interval : unhealthy_edge_interval;
  } else {
    delay = health.failed_check ? unhealthy_interval : interval;
  }
  return delay + io::random_below(delay * jitter_percent / 100) + io::random_below(interval_jitter);
}

}  // namespace mortise::upstream
