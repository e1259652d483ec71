/* Owners: what timers, requests and other pending work belong to.
 *
 * An owner is a filter on its stream or connection, a probe, a cluster's discovery, or a job. It
 * lives on one thread. When it ends, its work is cancelled and none of its callbacks runs again.
 * Each piece of work takes room in the owner's arena, so an owner that lasts should do repeated
 * work in jobs.
 */
#ifndef MORTISE_ABI_OWNER_H
#define MORTISE_ABI_OWNER_H

#include "arena.h"

/* Frozen. */
typedef struct mt_owner {
  void* config; /* What the factory's `configure` returned. */
  void* state;  /* Zeroed bytes, as many as the plugin asked for. */
  mt_arena* arena;
} mt_owner;

#define MT_JOB_SERVICE "mortise.job/1"

/* Sized. [main] or [worker] */
typedef struct mt_job_service {
  size_t size;

  /* A new owner on this thread, with its parent's `config`. It outlives the parent if need be, and
   * keeps that config and the plugin loaded, so it must be ended in bounded time or when the parent
   * stops. `finish` is optional, and runs last, also when the process stops. */
  mt_owner* (*start)(mt_owner* parent, size_t state_size, void (*finish)(mt_owner* job));

  /* Cancels the job's work. Its memory stays valid until the plugin has returned. */
  void (*end)(mt_owner* job);
} mt_job_service;

#endif
