/* The test harness: runs a built plugin in the real proxy, inside the test's own process.
 *
 * The harness plays the client, and every cluster. All requests are routed to the cluster named
 * "backend". Link with libmortise_harness.so; harness.hpp is the same for C++.
 *
 * A process runs one harness at a time: starting another waits until the first has stopped. Use a
 * harness on the thread that started it. A function that fails returns null or false, and leaves
 * the reason in mt_harness_error.
 */
#ifndef MORTISE_HARNESS_H
#define MORTISE_HARNESS_H

#include "abi/base.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
/* This is C. NOLINTBEGIN(modernize-*) */

typedef struct mt_harness mt_harness;

/* Frozen. A list of fields ends with a null name. A null list is empty. */
typedef struct mt_field {
  const char* name;
  const char* value;
} mt_field;

/* Frozen. A request or a response. Missing pseudo-headers make it a GET of http://test/, a POST if
 * it has a body, or a 200.
 *
 * The headers, each piece of the body and the trailers reach the proxy one by one. A message that
 * the harness returns has no null list, and has its whole body in exactly one piece. */
typedef struct mt_message {
  const mt_field* headers;
  const mt_str* body;
  size_t piece_count;
  const mt_field* trailers;
} mt_message;

/* Sized. */
typedef struct mt_harness_options {
  size_t size;
  const char* plugin;          /* The path of the .so. */
  const char* filters;         /* YAML: the items of `http_filters` that precede the router. */
  const char* per_route;       /* YAML: the route's `typed_per_filter_config`. Or null. */
  const char* const* clusters; /* More clusters, for calls. It ends with a null. Or null. */
  uint64_t timeout_ms;         /* How long `send` waits; 0 means 10 seconds. */
} mt_harness_options;

typedef enum mt_fault {
  MT_FAULT_RESET, /* Reset each request. */
  MT_FAULT_STALL  /* Never answer. */
} mt_fault;

/* Why the last call that failed on this thread did. Never null. */
const char* mt_harness_error(void);

/* Fails if the plugin or the config is refused. */
mt_harness* mt_harness_start(const mt_harness_options* options);

/* Unloads the plugin. `harness` may be null. */
void mt_harness_stop(mt_harness* harness);

/* These set what a cluster does from now on when it has received a whole request. At first it
 * answers with an empty 200. */
bool mt_harness_answer(mt_harness* harness, const char* cluster, const mt_message* response);
bool mt_harness_fail(mt_harness* harness, const char* cluster, mt_fault fault);

/* Sends a request and returns what the client got, which is valid until the next `send`. Fails if
 * the stream is reset or the time runs out. */
const mt_message* mt_harness_send(mt_harness* harness, const mt_message* request);

/* A request that reached this cluster during the last `send`, in whole or in part, or null if
 * `index` is past the last. Valid until the next `send`. */
const mt_message* mt_harness_seen(mt_harness* harness, const char* cluster, size_t index);

/* How much a counter or gauge has changed since the harness started. A filter's `stat_prefix` is
 * "http.test.". Fails if there is no such stat. */
bool mt_harness_stat(mt_harness* harness, const char* name, int64_t* change);

/* Replaces the plugin with a new generation, from the file as it is now. */
bool mt_harness_reload(mt_harness* harness);

/* The first value with this lower-case name, or null. */
static inline const char* mt_field_value(const mt_field* fields, const char* name) {
  for (; fields != NULL && fields->name != NULL; ++fields) {
    if (strcmp(fields->name, name) == 0) return fields->value;
  }
  return NULL;
}

/* NOLINTEND(modernize-*) */
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
