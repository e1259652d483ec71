/* Counters, gauges and histograms. They live in the host, so their values outlast a reload. */
#ifndef MORTISE_ABI_STATS_H
#define MORTISE_ABI_STATS_H

#include "base.h"

/* Frozen. The same name always gives the same stat. */
typedef struct mt_stat {
  uint32_t cell;
} mt_stat;

#define MT_STATS_SERVICE "mortise.stats/1"

/* Sized. */
typedef struct mt_stats_service {
  size_t size;

  /* [any] These take a lock, so call them from `configure`. Spaces, colons and control characters
   * in the name become '_'. */
  mt_stat (*counter)(mt_str name);
  mt_stat (*gauge)(mt_str name);

  /* [main] or [worker] Only a gauge may be given a negative amount. */
  void (*add)(mt_stat stat, int64_t amount);

  /* The same for histograms, which take no `add`. */
  mt_stat (*histogram)(mt_str name);
  void (*record)(mt_stat histogram, uint64_t value);
} mt_stats_service;

#endif
