#pragma once

#include "control_headers.hpp"
#include "route_fields.hpp"
#include "settings.hpp"

namespace router {

bool is_grpc(mortise::Headers request);

/// One request's time limits, from its route and its headers. Zero is no limit.
struct Timeouts {
  Timeouts() = default;
  Timeouts(const RouterSettings& settings, const RouteLevels& levels,
           const ControlHeaders& controls, mortise::Headers request);

  /// Tells the backend how long it has, when `elapsed` of the overall limit is gone.
  void announce(mortise::Headers request, Millis elapsed, bool envoy_headers) const;

  Millis overall{};
  Millis per_try{};
  Millis per_try_idle{};
  bool hedges = false;  ///< An attempt that passes `per_try` goes on, beside the next.
  bool follows_grpc_timeout = false;
  bool answers_no_content = false;
};

}  // namespace router
