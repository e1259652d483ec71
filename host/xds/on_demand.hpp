#pragma once

#include "mortise/abi/xds.h"
#include "upstream/cluster_manager.hpp"

namespace mortise::xds {

/// The clusters that requests have asked for by name, on the main thread. There is one at a time.
class OnDemandClusters {
 public:
  /// Clients may choose the names, so those that have not come are limited.
  static constexpr size_t kMostUnanswered = 1024;
  static constexpr size_t kLongestName = 1024;

  OnDemandClusters(upstream::ClusterManager& clusters, io::Workers& workers);
  OnDemandClusters(const OnDemandClusters&) = delete;
  OnDemandClusters& operator=(const OnDemandClusters&) = delete;
  ~OnDemandClusters() { current_ = nullptr; }

  /// Null while the process is stopping.
  static OnDemandClusters* current() { return current_; }

  /// Subscribes, unless it has already. `answer` is called once the workers have the cluster, or it
  /// is known to be missing. It is dropped after `timeout`.
  void demand(const config::Source& source, const std::string& name, io::Millis timeout,
              std::function<void(mt_demand_result)> answer);

 private:
  struct Demand;

  static inline OnDemandClusters* current_ = nullptr;

  upstream::ClusterManager& clusters_;
  io::Workers& workers_;
  size_t unanswered_ = 0;
  std::map<std::string, std::shared_ptr<Demand>> demands_;
};

extern const mt_xds_service kXdsService;

}  // namespace mortise::xds
