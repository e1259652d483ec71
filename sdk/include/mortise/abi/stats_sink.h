/* Stats sinks: they send the stats elsewhere, every `stats_flush_interval`. [main] */
#ifndef MORTISE_ABI_STATS_SINK_H
#define MORTISE_ABI_STATS_SINK_H

#include "config.h"
#include "owner.h"

typedef enum mt_metric_kind {
  MT_METRIC_COUNTER,
  MT_METRIC_GAUGE,
  MT_METRIC_HISTOGRAM
} mt_metric_kind;

/* Frozen. Histograms keep two significant digits of each value. */
typedef struct mt_bin {
  uint64_t value;
  uint64_t count;
} mt_bin;

/* Sized. */
typedef struct mt_metric {
  size_t size;
  mt_metric_kind kind;
  mt_str name;
  uint64_t value;     /* Of a counter or a gauge. */
  uint64_t growth;    /* Of a counter, since the last flush. */
  const mt_bin* bins; /* What a histogram has recorded since the last flush. */
  size_t bin_count;
} mt_metric;

#define MT_STATS_SINK "mortise.stats_sink/1"

/* Sized. */
typedef struct mt_stats_sink {
  size_t size;

  /* Gets the stats that have been used. `owner` is valid for this call, for starting a job. */
  void (*flush)(mt_owner* owner, const mt_metric* const* metrics, size_t count);
} mt_stats_sink;

typedef struct mt_datagram_socket mt_datagram_socket;

#define MT_DATAGRAM_SERVICE "mortise.datagram/1"

/* Sized. */
typedef struct mt_datagram_service {
  size_t size;

  /* During `configure`: a way to send to an envoy.config.core.v3.Address. It lasts as long as the
   * config object, and is null if the address was rejected. */
  mt_datagram_socket* (*open)(const mt_config* address);

  /* Never waits. Returns false if the datagram was dropped at once. */
  bool (*send)(mt_datagram_socket* socket, mt_str bytes);
} mt_datagram_service;

#endif
