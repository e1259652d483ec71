#pragma once

#include "mortise/abi/cluster_facts.h"

namespace mortise::upstream {

extern const mt_cluster_facts_service kClusterFactsService;

}  // namespace mortise::upstream
