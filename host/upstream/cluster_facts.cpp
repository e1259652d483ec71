#include "upstream/cluster_facts.hpp"

#include "upstream/worker_clusters.hpp"

namespace mortise::upstream {
namespace {

const mt_cluster_facts* find(mt_str name) {
  WorkerClusters* clusters = WorkerClusters::current();
  const WorkerCluster* cluster = clusters ? clusters->find(view(name)) : nullptr;
  if (cluster == nullptr) return nullptr;
  const Snapshot::Parts& parts = cluster->snapshot().parts;
  static constinit thread_local mt_cluster_facts facts{};
  facts = {.size = sizeof(facts),
           .type = str(parts.plugins->type->factory().name),
           .secure = parts.tls != nullptr,
           .username = str(parts.settings->username),
           .password = str(parts.settings->password)};
  return &facts;
}

}  // namespace

const mt_cluster_facts_service kClusterFactsService{.size = sizeof(mt_cluster_facts_service),
                                                    .find = find};

}  // namespace mortise::upstream
