/* Load balancers: they choose one of a cluster's endpoints for each request.
 *
 * Each change of endpoints makes a new immutable snapshot. The balancer may derive one shared table
 * from it, and keeps whatever changes from pick to pick in a cursor on each worker.
 */
#ifndef MORTISE_ABI_LOAD_BALANCER_H
#define MORTISE_ABI_LOAD_BALANCER_H

#include "cluster.h"
#include "headers.h"

/* Sized. */
typedef struct mt_pick_request {
  size_t size;
  const mt_headers* headers; /* Null if the traffic is not HTTP. */
} mt_pick_request;

typedef enum mt_pick_kind { MT_PICK_NONE, MT_PICK_ENDPOINT } mt_pick_kind;

/* Frozen. */
typedef struct mt_pick {
  mt_pick_kind kind;
  size_t index; /* Into the snapshot. */
} mt_pick;

#define MT_LOAD_BALANCER "mortise.load_balancer/1"

/* Sized. A snapshot is never empty, and outlives the table and cursors made from it. */
typedef struct mt_load_balancer {
  size_t size;

  /* [main] Optional. Without it, the table is the config object. */
  void* (*create_table)(void* config, mt_endpoints snapshot);
  void (*release_table)(void* table);

  /* [worker] `seed` is random, so that workers do not all begin at the same endpoint. */
  void* (*create_cursor)(void* table, mt_endpoints snapshot, uint64_t seed);
  void (*release_cursor)(void* cursor);

  /* [worker] It neither locks nor allocates. */
  mt_pick (*pick)(void* cursor, const mt_pick_request* request);
} mt_load_balancer;

#endif
