#include "upstream/worker_clusters.hpp"

namespace mortise::upstream {

WorkerClusters::~WorkerClusters() {
  current_ = nullptr;
  plugin::Job::end_all();
  while (Pool* pool = pools_.pop_front()) pool->close_all();
}

void WorkerClusters::update(std::shared_ptr<const Snapshot> snapshot) {
  WorkerCluster& cluster =
      clusters_.try_emplace(snapshot->parts.settings->name, pools_).first->second;
  cluster.update(std::move(snapshot));
}

}  // namespace mortise::upstream
