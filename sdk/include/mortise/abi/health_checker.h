/* Health checkers: they probe one endpoint and report. The host owns schedules and thresholds.
 * [main]
 *
 * A checker is found by the type of its `custom_health_check`, which is then its config; or else by
 * the name "envoy.health_checkers." and "http", "tcp" or "grpc", with that field of the HealthCheck
 * as its config.
 */
#ifndef MORTISE_ABI_HEALTH_CHECKER_H
#define MORTISE_ABI_HEALTH_CHECKER_H

#include "owner.h"

/* Sized. Valid until the probe ends. */
typedef struct mt_probe_target {
  size_t size;
  mt_str cluster;
  mt_str address;
  mt_str hostname; /* The endpoint's name for health checks, or empty. */
  bool secure;
} mt_probe_target;

#define MT_HEALTH_CHECKER "mortise.health_checker/1"

/* Sized. */
typedef struct mt_health_checker {
  size_t size;
  size_t state_size;

  /* Starts one probe. Whatever it sends through the upstream and HTTP call services goes to the
   * target, whichever cluster it names. It ends with `report`, or with the check's timeout. */
  void (*start)(mt_owner* probe, const mt_probe_target* target);

  /* Optional. Runs when the probe is over, however it ended. */
  void (*finish)(mt_owner* probe);
} mt_health_checker;

typedef enum mt_probe_result {
  MT_PROBE_HEALTHY,
  MT_PROBE_DEGRADED,
  MT_PROBE_UNHEALTHY,  /* The endpoint said so, which takes it out at once. */
  MT_PROBE_DOUBTFUL,   /* It gave a bad answer that counts toward the threshold. */
  MT_PROBE_UNREACHABLE /* It gave no answer, which counts toward the threshold too. */
} mt_probe_result;

#define MT_PROBE_SERVICE "mortise.probe/1"

/* Sized. */
typedef struct mt_probe_service {
  size_t size;

  /* Ends the probe. Only the first call acts. */
  void (*report)(mt_owner* probe, mt_probe_result result);
} mt_probe_service;

#endif
