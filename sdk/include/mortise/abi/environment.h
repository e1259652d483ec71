/* The proxy that a plugin runs in: its name, its runtime and its state. [any] */
#ifndef MORTISE_ABI_ENVIRONMENT_H
#define MORTISE_ABI_ENVIRONMENT_H

#include "config.h"

/* Sized. The bootstrap's `node`. */
typedef struct mt_node {
  size_t size;
  mt_str id;
  mt_str cluster;
  mt_str zone;
} mt_node;

typedef struct mt_fraction mt_fraction;

#define MT_ENVIRONMENT_SERVICE "mortise.environment/1"

/* Sized. */
typedef struct mt_environment_service {
  size_t size;

  const mt_node* (*node)(void);

  /* Whether the operator has called /healthcheck/fail, or started a drain. */
  bool (*draining)(void);

  /* Fast random bits, which are not fit for secrets. */
  uint64_t (*random)(void);

  /* The value of a key in the runtime's layers, if it has one of this kind. */
  double (*runtime_number)(mt_str key, double fallback);
  bool (*runtime_boolean)(mt_str key, bool fallback);

  /* [main] During `configure`: compiles a RuntimeFractionalPercent or a FractionalPercent. The
   * result lasts as long as the config object, and is null for a null node. */
  const mt_fraction* (*compile_fraction)(const mt_config* node);

  /* Whether `random` falls within the fraction as it now stands. A null fraction is everything. */
  bool (*within)(const mt_fraction* fraction, uint64_t random);
} mt_environment_service;

#endif
