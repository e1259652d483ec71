#include "upstream/cluster_facts.hpp"

#include "upstream/worker_clusters.hpp"

namespace mortise::upstream {
namespace {

constinit thread_local const ClusterSettings* probed = nullptr;

const mt_cluster_facts* find(mt_str name) {
  WorkerClusters* clusters = WorkerClusters::current();
  const WorkerCluster* cluster = clusters ? clusters->find(view(name)) : nullptr;
  const Snapshot::Parts* parts = cluster ? &cluster->snapshot().parts : nullptr;
  const ClusterSettings* settings = parts ? parts->settings.get() : nullptr;
  if (probed && probed->name == view(name)) settings = probed;
  if (settings == nullptr) return nullptr;
  static constinit thread_local mt_cluster_facts facts{};
  facts = {.size = sizeof(facts),
           .type = parts ? str(parts->plugins->type->factory().name) : mt_str{},
           .secure = parts && parts->tls != nullptr,
           .username = str(settings->username),
           .password = str(settings->password)};
  return &facts;
}

}  // namespace

ProbedCluster::ProbedCluster(const ClusterSettings& settings) { probed = &settings; }
ProbedCluster::~ProbedCluster() { probed = nullptr; }

const mt_cluster_facts_service kClusterFactsService{.size = sizeof(mt_cluster_facts_service),
                                                    .find = find};

}  // namespace mortise::upstream
