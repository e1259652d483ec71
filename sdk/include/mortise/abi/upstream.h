/* Requests from a filter to a cluster. [worker]
 *
 * The host picks the endpoint, pools the connections and enforces the circuit breakers. It sends a
 * request again, once, when the endpoint is known not to have processed it, or when an idempotent
 * request met a kept-alive connection that was closing.
 *
 * A request belongs to its filter's stream, and is cancelled when the stream ends. Its handle is
 * valid until then, and does nothing once the request is over. Headers, sent or received, are in
 * the stream's arena.
 */
#ifndef MORTISE_ABI_UPSTREAM_H
#define MORTISE_ABI_UPSTREAM_H

#include "http_filter.h"

typedef struct mt_upstream mt_upstream;

typedef enum mt_failure {
  MT_FAILURE_NONE,
  MT_FAILURE_NO_CLUSTER,
  MT_FAILURE_NO_ENDPOINT,
  MT_FAILURE_OVERFLOW, /* A circuit breaker is open. */
  MT_FAILURE_CONNECT,
  MT_FAILURE_CONNECT_TIMEOUT,
  MT_FAILURE_CONNECTION_LOST,
  MT_FAILURE_RESET,
  MT_FAILURE_REFUSED,
  MT_FAILURE_PROTOCOL_ERROR,
  MT_FAILURE_INVALID_REQUEST,
  MT_FAILURE_TIMEOUT,
  MT_FAILURE_TOO_LARGE
} mt_failure;

/* Frozen. A started request ends with a part that has `end`, with `failed`, or by `cancel`. */
typedef struct mt_upstream_callbacks {
  void (*response)(mt_filter* filter, void* argument, const mt_part* part);
  void (*failed)(mt_filter* filter, void* argument, mt_failure failure, mt_str details);
  /* Follows a `send` that returned false. */
  void (*writable)(mt_filter* filter, void* argument);
} mt_upstream_callbacks;

/* Sized. */
typedef struct mt_upstream_options {
  size_t size;
  mt_str cluster;
  const mt_upstream_callbacks* callbacks; /* Must outlive the request. */
  void* argument;
  bool skip_status_stats; /* Leave the response out of the cluster's upstream_rq_NNN counters. */
} mt_upstream_options;

#define MT_UPSTREAM_SERVICE "mortise.upstream/1"

/* Sized. */
typedef struct mt_upstream_service {
  size_t size;

  /* Starts a request with its first part. Returns null and sets `failure` if it fails at once, in
   * which case there is no callback. */
  mt_upstream* (*start)(mt_filter* filter, const mt_upstream_options* options, const mt_part* first,
                        mt_failure* failure);

  /* Sends the next part. Returns false if the caller should stop until `writable`. */
  bool (*send)(mt_upstream* request, const mt_part* part);

  /* Stops or restarts the response's body. Some of it may already be on its way. */
  void (*pause)(mt_upstream* request, bool paused);

  /* Ends the request with no further callback. `timed_out` counts it as a timeout. */
  void (*cancel)(mt_upstream* request, bool timed_out);
} mt_upstream_service;

#endif
