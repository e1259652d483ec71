#pragma once

#include "upstream/destination_guard.hpp"
#include "upstream/worker_cluster.hpp"

namespace mortise::upstream {

/// All the clusters on one thread, which may be the main one.
class WorkerClusters {
 public:
  /// Becomes the calling thread's.
  explicit WorkerClusters(DestinationGuard destinations) : guard(std::move(destinations)) {
    current_ = this;
  }
  WorkerClusters(const WorkerClusters&) = delete;
  WorkerClusters& operator=(const WorkerClusters&) = delete;
  /// Ends the thread's jobs and closes its connections.
  ~WorkerClusters();

  /// Null once the thread has begun to stop.
  static WorkerClusters* current() { return current_; }

  void update(std::shared_ptr<const Snapshot> snapshot);
  void remove(const std::string& name) { clusters_.erase(name); }

  /// Null if there is no such cluster.
  WorkerCluster* find(std::string_view name) {
    const auto found = clusters_.find(name);
    return found == clusters_.end() ? nullptr : &found->second;
  }

  /// Has the pool closed when the thread stops.
  void keep_track_of(Pool& pool) { pools_.push_back(pool); }

  const DestinationGuard guard;

 private:
  static inline constinit thread_local WorkerClusters* current_ = nullptr;

  io::List<Pool> pools_;  ///< With those of endpoints that have gone and are still draining.
  io::StringMap<WorkerCluster> clusters_;
};

}  // namespace mortise::upstream
