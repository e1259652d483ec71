#pragma once

#include "upstream/origin.hpp"
#include "upstream/worker_cluster.hpp"

namespace mortise::upstream {

/// What a request's earlier attempts have used.
struct Tried {
  const Tried* earlier;
  const Endpoint* endpoint;
  uint32_t priority;
};

/// Where a request is to go.
struct Destination {
  mt_failure failure = MT_FAILURE_NONE;
  WorkerCluster* cluster = nullptr;  ///< The last that was looked in, even after a failure.
  WorkerCluster::Place place;

  /// The pool for this protocol. `request` may choose its SNI.
  Pool& pool(Wire wire, bool high_priority, const mt_headers* request) const;
  /// What the cluster speaks, given what was asked for.
  Wire wire(mt_upstream_protocol wanted, mt_protocol downstream) const;
};

/// Runs the balancers, through any clusters that name others. `tried` may be null.
Destination pick_destination(const mt_upstream_options& options, mt_pick_request request,
                             const Tried* tried);

}  // namespace mortise::upstream
