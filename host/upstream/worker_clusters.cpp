#include "upstream/worker_clusters.hpp"

#include "upstream/client_link.hpp"
#include "upstream/request.hpp"

namespace mortise::upstream {

void WorkerCluster::release_cursor() {
  if (cursor_ && snapshot_->balancer.release_cursor) snapshot_->balancer.release_cursor(cursor_);
  cursor_ = nullptr;
}

void WorkerCluster::update(std::shared_ptr<const Snapshot> snapshot) {
  release_cursor();
  std::unordered_map<const Endpoint*, Pools> old;
  for (size_t i = 0; i < pools_.size(); ++i) {
    if (pools_[i] != Pools()) old[snapshot_->members[i].endpoint.get()] = std::move(pools_[i]);
  }
  snapshot_ = std::move(snapshot);
  pools_.clear();
  if (old.empty()) return;

  pools_.resize(snapshot_->members.size());
  for (size_t i = 0; i < pools_.size(); ++i) {
    auto kept = old.extract(snapshot_->members[i].endpoint.get());
    if (kept.empty()) continue;
    pools_[i] = std::move(kept.mapped());
    for (const auto& pool : pools_[i]) {
      if (pool) pool->set_codec(snapshot_->plugins.codec(pool->protocol()));
    }
  }
  for (const auto& [endpoint, pools] : old) {
    for (const auto& pool : pools) {
      if (pool) pool->drain();
    }
  }
}

Pool* WorkerCluster::pick(const mt_headers* request, mt_protocol downstream) {
  const Snapshot& snapshot = *snapshot_;
  if (cursor_ == nullptr && !snapshot.members.empty()) {
    cursor_ = snapshot.create_cursor();
    pools_.resize(snapshot.members.size());
  }
  const mt_pick_request context{sizeof(mt_pick_request), request};
  const mt_pick pick = cursor_ ? snapshot.balancer.pick(cursor_, &context) : mt_pick{MT_PICK_NONE};
  if (pick.kind != MT_PICK_ENDPOINT || pick.index >= pools_.size()) {
    snapshot.settings->stats[upstream_cx_none_healthy].add();
    return nullptr;
  }

  const mt_protocol protocol = snapshot.settings->protocol_for(downstream);
  io::LocalRef<Pool>& pool = pools_[pick.index][protocol == MT_HTTP2 ? 1 : 0];
  if (!pool) {
    pool = io::make_local<Pool>(snapshot.settings, snapshot.members[pick.index].endpoint, protocol);
    pool->set_codec(snapshot.plugins.codec(protocol));
    all_pools_.push_back(*pool);
  }
  return pool.get();
}

WorkerClusters::~WorkerClusters() {
  while (Pool* pool = pools_.pop_front()) pool->close_all();
}

void WorkerClusters::update(std::shared_ptr<const Snapshot> snapshot) {
  WorkerCluster& cluster = clusters_.try_emplace(snapshot->settings->name, pools_).first->second;
  cluster.update(std::move(snapshot));
}

}  // namespace mortise::upstream
