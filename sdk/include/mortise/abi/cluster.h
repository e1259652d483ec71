/* Cluster types: they discover endpoints and publish the list. [main]
 *
 * The factory's config is the whole envoy.config.cluster.v3.Cluster, of which the plugin reads the
 * fields about discovery. Pools and counters belong to the host's record of an endpoint, so they
 * last as long as its address goes on being published, by whichever generation.
 */
#ifndef MORTISE_ABI_CLUSTER_H
#define MORTISE_ABI_CLUSTER_H

#include "config.h"

/* Sized. */
typedef struct mt_endpoint {
  size_t size;
  mt_str address;  /* "192.0.2.1:80", "[2001:db8::1]:80", "/a/socket" or "@abstract". */
  mt_str hostname; /* Or empty. */
  uint32_t weight; /* At least 1. */
} mt_endpoint;

/* Frozen. */
typedef struct mt_endpoints {
  const mt_endpoint* const* items;
  size_t count;
} mt_endpoints;

/* The host's side of a cluster, valid from `start` until `stop` returns. */
typedef struct mt_cluster mt_cluster;

#define MT_CLUSTER_TYPE "mortise.cluster_type/1"

/* Sized. */
typedef struct mt_cluster_type {
  size_t size;

  /* Begins discovery. It is not called by `--mode validate`. */
  void (*start)(void* config, mt_cluster* cluster);

  /* Optional. */
  void (*stop)(void* config);
} mt_cluster_type;

#define MT_CLUSTER_SERVICE "mortise.cluster/1"

/* Sized. */
typedef struct mt_cluster_service {
  size_t size;

  /* During `configure`: reads an envoy.config.core.v3.Address that holds an IP address or a pipe,
   * and returns it in mt_endpoint's form. Anything else is rejected. */
  mt_str (*read_address)(const mt_config* address);

  /* Replaces the cluster's endpoints with a copy of these. A malformed one is logged and left out.
   */
  void (*publish)(mt_cluster* cluster, mt_endpoints endpoints);
} mt_cluster_service;

#endif
