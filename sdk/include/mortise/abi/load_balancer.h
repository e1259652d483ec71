/* Load balancers: they choose an endpoint for each request.
 *
 * The host applies priorities, health, panic and localities, which leaves a group of candidates,
 * and the balancer picks among those. Groups are immutable, and are made anew at each change. The
 * balancer may derive one shared table from a group, and keeps whatever changes from pick to pick
 * in a cursor on each worker.
 *
 * A balancer chosen by `load_balancing_policy` is configured with its own message, of which the
 * host reads the fields about localities. One chosen by `lb_policy` is named
 * "envoy.load_balancing_policies." and the policy in lower case, and is configured with the whole
 * Cluster, so that it can read `ring_hash_lb_config` and the like.
 */
#ifndef MORTISE_ABI_LOAD_BALANCER_H
#define MORTISE_ABI_LOAD_BALANCER_H

#include "endpoint.h"
#include "headers.h"
#include "owner.h"

/* Sized. */
typedef struct mt_candidate {
  size_t size;
  const mt_endpoint* endpoint;
  double share;      /* Its part of the group's traffic, by its own weight and its locality's. */
  uint64_t since_ms; /* When it was added or last became healthy, on the timer service's clock. */
  /* All workers' requests to it, if the balancer `counts_requests`. Load it atomically. */
  const uint32_t* active_requests;
} mt_candidate;

/* Frozen. Never empty. It outlives the table and cursors made from it. */
typedef struct mt_group {
  const mt_candidate* const* items;
  size_t count;
} mt_group;

/* Sized. */
typedef struct mt_pick_request {
  size_t size;
  const mt_headers* headers; /* Null if the traffic is not HTTP. */
  uint64_t hash;             /* The request's own if `has_hash`, and otherwise random. */
  bool has_hash;
  uint32_t repick;             /* How many picks for this attempt the host has turned down. */
  mt_metadata_fields criteria; /* The route's metadata_match. */
  mt_str original_destination; /* Where a redirected connection was going, or empty. */
  mt_owner* sender;            /* For the record service. It may be another plugin's. */
} mt_pick_request;

typedef enum mt_pick_kind {
  MT_PICK_NONE,
  MT_PICK_ENDPOINT,    /* `index` in the group. */
  MT_PICK_ADDRESS,     /* `name`, as in mt_endpoint. It need not have been published. */
  MT_PICK_DESTINATION, /* The same for an address that the client chose, which the host checks. */
  MT_PICK_CLUSTER      /* Pick again in the cluster `name`. */
} mt_pick_kind;

/* Frozen. Its strings must stay valid until this thread's next pick. */
typedef struct mt_pick {
  mt_pick_kind kind;
  size_t index;
  mt_str name;
  mt_str hostname; /* Optional, with an address. */
} mt_pick;

#define MT_LOAD_BALANCER "mortise.load_balancer/1"

/* Sized. */
typedef struct mt_load_balancer {
  size_t size;

  bool counts_requests;
  /* The hash chooses the priority too, and a group spans all of a priority's localities. */
  bool uses_hash;
  /* The cluster type picks, and none of the functions below is called. */
  bool defers_to_cluster;

  /* [main] Optional. Without it, the table is the config object. */
  void* (*create_table)(void* config, mt_group group);
  void (*release_table)(void* table);

  /* [worker] `seed` is random, so that workers do not all begin at the same endpoint. */
  void* (*create_cursor)(void* table, mt_group group, uint64_t seed);
  void (*release_cursor)(void* cursor);

  /* [worker] It neither locks nor allocates. */
  mt_pick (*pick)(void* cursor, const mt_pick_request* request);
} mt_load_balancer;

/* Frozen. Indexes into the endpoints that a partition was made from. */
typedef struct mt_subset {
  const uint32_t* members;
  size_t count;
} mt_subset;

#define MT_SUBSETTER "mortise.subsetter/1"

/* Sized. It narrows a cluster to a subset, in which the host and the balancer then work as in a
 * whole cluster. It is configured with a Subset policy, whose `subset_lb_policy` the host reads, or
 * by the name "envoy.load_balancing_policies.subset" with the Cluster's `lb_subset_config`. */
typedef struct mt_subsetter {
  size_t size;

  /* [main] Returns a partition, and its subsets, which last as long as it does. So do `endpoints`.
   */
  void* (*create)(void* config, mt_endpoints endpoints, const mt_subset** subsets, size_t* count);
  void (*release)(void* partition);

  /* [worker] The index of the subset to try, or SIZE_MAX for none. When a subset has no endpoint to
   * offer, the host asks again with `misses` one higher. */
  size_t (*choose)(void* partition, const mt_pick_request* request, uint32_t misses);
} mt_subsetter;

#endif
