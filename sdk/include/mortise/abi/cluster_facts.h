/* What a filter may need to know of a cluster before it sends there. [main] or [worker] */
#ifndef MORTISE_ABI_CLUSTER_FACTS_H
#define MORTISE_ABI_CLUSTER_FACTS_H

#include "base.h"

/* Sized. */
typedef struct mt_cluster_facts {
  size_t size;
  mt_str type; /* The name of its type's factory, such as "envoy.clusters.redis". */
  bool secure; /* Its default transport socket is TLS. */

  /* From its protocol options, for a protocol whose connections log in; or empty. */
  mt_str username;
  mt_str password;
} mt_cluster_facts;

#define MT_CLUSTER_FACTS_SERVICE "mortise.cluster_facts/1"

/* Sized. */
typedef struct mt_cluster_facts_service {
  size_t size;

  /* Null if this thread has no such cluster. The result is valid until the next call, or until the
   * plugin returns. */
  const mt_cluster_facts* (*find)(mt_str cluster);
} mt_cluster_facts_service;

#endif
