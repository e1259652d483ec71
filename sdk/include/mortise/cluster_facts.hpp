// Facts about a cluster. See abi/cluster_facts.h.
#pragma once

#include "abi/cluster_facts.h"
#include "host.hpp"

namespace mortise {

/// Null if there is no such cluster.
MORTISE_PRIVATE inline const mt_cluster_facts* find_cluster(std::string_view name) {
  static const auto* const service = static_cast<const mt_cluster_facts_service*>(
      services.host->service(services.host, MT_CLUSTER_FACTS_SERVICE));
  return service->find(str(name));
}

}  // namespace mortise
