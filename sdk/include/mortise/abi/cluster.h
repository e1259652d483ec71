/* Cluster types: they discover endpoints and publish the list. [main]
 *
 * A type is found by the type of its `cluster_type.typed_config`, or else by name: that of
 * `cluster_type`, or "envoy.cluster." and `type` in lower case. Either way its config is the whole
 * envoy.config.cluster.v3.Cluster, of which the plugin reads the fields about discovery.
 *
 * Pools, health and counters belong to the host's record of an endpoint, so they last as long as
 * its address goes on being published, by whichever generation. A cluster is warm once it has
 * published, and its endpoints have had their first health checks.
 */
#ifndef MORTISE_ABI_CLUSTER_H
#define MORTISE_ABI_CLUSTER_H

#include "config.h"
#include "load_balancer.h"
#include "xds.h"

/* Sized. An envoy.config.endpoint.v3.ClusterLoadAssignment. All but `endpoints` may be left zero.
 */
typedef struct mt_assignment {
  size_t size;
  mt_endpoints endpoints;
  uint32_t overprovisioning_factor; /* In percent; 0 is taken as 140. */
  bool weighted_priority_health;
  uint32_t dropped_per_million;
} mt_assignment;

#define MT_CLUSTER_TYPE "mortise.cluster_type/1"

/* Sized. */
typedef struct mt_cluster_type {
  size_t size;
  size_t state_size;

  /* Begins discovery. `--mode validate` does not call it. */
  void (*start)(mt_owner* discovery);

  /* Optional. The owner's work has been cancelled; this must end the jobs that it started. */
  void (*stop)(mt_owner* discovery);

  /* [worker] Optional. It picks for a balancer that `defers_to_cluster`, and never gives
   * MT_PICK_ENDPOINT. */
  mt_pick (*pick)(void* config, const mt_pick_request* request);
} mt_cluster_type;

/* Frozen. How much of its traffic a cluster could take, in percent of at most 100, with its
 * overprovisioning. */
typedef struct mt_capacity {
  uint32_t healthy;
  uint32_t degraded;
  size_t endpoint_count;
} mt_capacity;

/* `assignment` is valid until the callback returns. It is null if `initial_fetch_timeout` has
 * passed and the cluster has no endpoints yet. */
typedef void (*mt_assignment_callback)(mt_owner* discovery, const mt_assignment* assignment);

#define MT_CLUSTER_SERVICE "mortise.cluster/1"

/* Sized. */
typedef struct mt_cluster_service {
  size_t size;

  /* During `configure`: reads a ClusterLoadAssignment, which may be null. The result lasts as long
   * as the config object, and is null if it was rejected. With `allow_names`, an address may be
   * "name:port"; otherwise one that is not an IP address or a pipe is rejected. */
  const mt_assignment* (*read_assignment)(const mt_config* assignment, bool allow_names);

  /* Replaces the cluster's endpoints with a copy of these. A malformed one is logged and left out.
   * `discovery` is the owner that `start` was given, or a job that descends from it. */
  void (*publish)(mt_owner* discovery, const mt_assignment* assignment);

  /* The cluster's name, valid as long as the owner. */
  mt_str (*name)(mt_owner* discovery);

  /* [main] or [worker] Of any cluster, as this thread sees it; zero if there is none. */
  mt_capacity (*capacity)(mt_str cluster);

  /* Subscribes to the ClusterLoadAssignment with this name, in place of any earlier one, until
   * discovery stops. `received` has each version that the host accepts. */
  void (*follow)(mt_owner* discovery, const mt_config_source* source, mt_str name,
                 mt_assignment_callback received);
} mt_cluster_service;

#endif
