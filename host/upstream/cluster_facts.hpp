#pragma once

#include "mortise/abi/cluster_facts.h"

namespace mortise::upstream {

extern const mt_cluster_facts_service kClusterFactsService;

struct ClusterSettings;

/// While it lives, the service gives this version of a cluster's login, even if the cluster is
/// still warming and so is on no thread. A warming cluster has no `type`.
class ProbedCluster {
 public:
  explicit ProbedCluster(const ClusterSettings& settings);
  ProbedCluster(const ProbedCluster&) = delete;
  ProbedCluster& operator=(const ProbedCluster&) = delete;
  ~ProbedCluster();
};

}  // namespace mortise::upstream
