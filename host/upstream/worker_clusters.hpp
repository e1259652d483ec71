#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "io/string_map.hpp"
#include "upstream/pool.hpp"

namespace mortise::upstream {

/// One cluster on one worker. Its balancer state and its pools are made on first use.
class WorkerCluster {
 public:
  explicit WorkerCluster(io::List<Pool>& all_pools) : all_pools_(all_pools) {}
  WorkerCluster(const WorkerCluster&) = delete;
  WorkerCluster& operator=(const WorkerCluster&) = delete;
  ~WorkerCluster() { release_cursor(); }

  /// Endpoints that are in both snapshots keep their pools.
  void update(std::shared_ptr<const Snapshot> snapshot);

  /// The pool of the endpoint that the balancer picks, or null if it picks none.
  Pool* pick(const mt_headers* request, mt_protocol downstream);

 private:
  using Pools = std::array<io::LocalRef<Pool>, 2>;  ///< HTTP/1 and HTTP/2.

  void release_cursor();

  io::List<Pool>& all_pools_;
  std::shared_ptr<const Snapshot> snapshot_;
  void* cursor_ = nullptr;
  std::vector<Pools> pools_;  ///< One for each member; or none, until the first pick.
};

/// All the clusters on one worker.
class WorkerClusters {
 public:
  WorkerClusters() = default;
  WorkerClusters(const WorkerClusters&) = delete;
  WorkerClusters& operator=(const WorkerClusters&) = delete;
  ~WorkerClusters();

  void update(std::shared_ptr<const Snapshot> snapshot);

  /// Null if there is no such cluster.
  WorkerCluster* find(std::string_view name) {
    const auto found = clusters_.find(name);
    return found == clusters_.end() ? nullptr : &found->second;
  }

 private:
  io::List<Pool> pools_;  ///< With those of endpoints that have gone and are still draining.
  io::StringMap<WorkerCluster> clusters_;
};

}  // namespace mortise::upstream
