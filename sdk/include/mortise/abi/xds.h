/* Config that comes from a management server or a file while the proxy runs. */
#ifndef MORTISE_ABI_XDS_H
#define MORTISE_ABI_XDS_H

#include "config.h"
#include "owner.h"

typedef struct mt_config_source mt_config_source;

typedef enum mt_demand_result {
  MT_DEMAND_AVAILABLE,
  MT_DEMAND_MISSING,
  MT_DEMAND_TIMED_OUT
} mt_demand_result;

typedef void (*mt_demand_callback)(mt_owner* owner, void* argument, mt_demand_result result);

#define MT_XDS_SERVICE "mortise.xds/1"

/* Sized. */
typedef struct mt_xds_service {
  size_t size;

  /* During `configure`: reads an envoy.config.core.v3.ConfigSource. The result lasts as long as the
   * config object, and is null if `source` is, or was rejected. */
  const mt_config_source* (*read_source)(const mt_config* source);

  /* [worker] Returns false if the cluster is there already. Otherwise asks the source for it, and
   * calls back once it is warm, is said not to exist, or has taken `timeout_ms`. */
  bool (*demand_cluster)(mt_owner* owner, const mt_config_source* source, mt_str cluster,
                         uint64_t timeout_ms, mt_demand_callback done, void* argument);
} mt_xds_service;

#endif
