#pragma once

#include <atomic>
#include <string>

namespace mortise::config {

/// Facts about the proxy as a whole. Only `draining` changes once the config is being read.
struct Environment {
  std::string node_id;
  std::string node_cluster;
  std::string region;
  std::string zone;
  std::string sub_zone;
  /// The config is only being checked, so nothing outside the process may be touched.
  bool validating = false;
  bool rejects_unknown_dynamic_fields = false;
  uint64_t file_flush_interval_ms = 1000;
  std::atomic<bool> draining = false;
};

inline Environment environment;

}  // namespace mortise::config
