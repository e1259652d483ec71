/* Endpoints, as cluster types publish them and balancers see them. */
#ifndef MORTISE_ABI_ENDPOINT_H
#define MORTISE_ABI_ENDPOINT_H

#include "config.h"

/* An envoy.config.core.v3.Metadata, which never changes. */
typedef struct mt_metadata mt_metadata;

/* As envoy.config.core.v3.HealthStatus numbers them. */
typedef enum mt_health_status {
  MT_HEALTH_UNKNOWN,
  MT_HEALTH_HEALTHY,
  MT_HEALTH_UNHEALTHY,
  MT_HEALTH_DRAINING,
  MT_HEALTH_TIMEOUT,
  MT_HEALTH_DEGRADED
} mt_health_status;

/* Frozen. */
typedef struct mt_locality {
  mt_str region;
  mt_str zone;
  mt_str sub_zone;
} mt_locality;

/* Sized. All but the address may be left zero. */
typedef struct mt_endpoint {
  size_t size;
  mt_str address; /* "192.0.2.1:80", "[2001:db8::1]:80", "/a/socket" or "@abstract". */
  mt_str hostname;
  uint32_t weight;   /* 0 is taken as 1. */
  uint32_t priority; /* At most 128. */
  mt_locality locality;
  uint32_t locality_weight;
  mt_health_status health;
  const mt_metadata* metadata;
  const mt_metadata* locality_metadata;
  mt_str fallback_address; /* Tried when `address` cannot be reached. */

  /* For active health checks. */
  bool skip_checks;
  uint16_t check_port;
  mt_str check_address;
  mt_str check_hostname;
} mt_endpoint;

/* Frozen. */
typedef struct mt_endpoints {
  const mt_endpoint* const* items;
  size_t count;
} mt_endpoints;

/* Frozen. A top-level field of a namespace. */
typedef struct mt_metadata_field {
  mt_str key;
  mt_str json; /* Canonical, so equal values have equal text. */
  mt_str text; /* The same, but a string is bare. */
} mt_metadata_field;

/* Frozen. In the order of their keys. */
typedef struct mt_metadata_fields {
  const mt_metadata_field* items;
  size_t count;
} mt_metadata_fields;

#define MT_METADATA_SERVICE "mortise.metadata/1"

/* Sized. */
typedef struct mt_metadata_service {
  size_t size;

  /* [any] The fields under a namespace such as "envoy.lb". They last as long as `metadata`, which
   * may be null. */
  mt_metadata_fields (*fields)(const mt_metadata* metadata, mt_str space);

  /* [main] During `configure`: the fields of a Struct, which last as long as the config object. */
  mt_metadata_fields (*read_struct)(const mt_config* node);
} mt_metadata_service;

#endif
