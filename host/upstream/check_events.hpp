#pragma once

#include "mortise/abi/health_checker.h"
#include "plugin/log_file.hpp"
#include "upstream/endpoint.hpp"

namespace mortise::upstream {

/// Tells of changes in health: in the process's log, and as envoy.data.core.v3.HealthCheckEvent in
/// the files that a HealthCheck names.
class CheckEvents {
 public:
  CheckEvents(const config::Node& check, std::string cluster);

  /// `before` is the member's health before this probe.
  void log(const Member& member, const Health& before, mt_probe_result result,
           bool timed_out) const;

 private:
  void write(const Member& member, std::string_view event, std::string_view failure,
             std::optional<bool> first_check) const;

  std::string cluster_;
  std::string checker_type_;
  std::vector<std::shared_ptr<plugin::LogFile>> files_;
  bool logs_all_failures_;
  bool logs_all_successes_;
};

}  // namespace mortise::upstream
