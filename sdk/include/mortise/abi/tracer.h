/* Tracers: they carry a trace's context in headers, and report its spans. [worker]
 *
 * The host decides what to sample and names the tags. The factory's config is the provider's.
 */
#ifndef MORTISE_ABI_TRACER_H
#define MORTISE_ABI_TRACER_H

#include "headers.h"
#include "owner.h"

/* Frozen, and the visible start of the tracer's own span, which it puts in the arena. */
typedef struct mt_span {
  bool sampled;
  mt_str trace_id; /* As the tracer's back end shows it. */
} mt_span;

/* Sized. */
typedef struct mt_span_start {
  size_t size;
  mt_arena* arena;           /* The stream's. */
  const mt_headers* request; /* Where a span without a parent looks for its caller's context. */
  const mt_span* parent;     /* Or null. */
  bool sampled;              /* The host's decision, which the tracer weighs with a caller's. */
  bool is_client;            /* As in the span's report. */
} mt_span_start;

/* Frozen. */
typedef struct mt_tag {
  mt_str name;
  mt_str value;
} mt_tag;

/* Sized. */
typedef struct mt_span_report {
  size_t size;
  mt_str operation;
  bool is_client;    /* It stands for a request that the proxy sent. */
  uint64_t start_us; /* Since 1970. */
  uint64_t duration_us;
  mt_str local_address; /* "ip:port" */
  const mt_tag* tags;   /* Each name appears once. */
  size_t tag_count;
  /* Empty unless `operation` is just "ingress" or "egress AUTHORITY", for lack of a chosen name. */
  mt_str authority;
} mt_span_report;

#define MT_TRACER "mortise.tracer/1"

/* Sized. No function is optional. */
typedef struct mt_tracer {
  size_t size;

  mt_span* (*start)(void* config, const mt_span_start* start);

  /* Writes the span's context into a request that is about to be sent. */
  void (*inject)(void* config, const mt_span* span, mt_headers* request);

  /* Ends a span that is sampled. `owner` is valid for this call, for `post_to_main`. */
  void (*finish)(mt_owner* owner, const mt_span* span, const mt_span_report* report);
} mt_tracer;

#endif
