/* Requests to a cluster. [main] or [worker]
 *
 * The host picks the endpoint, pools the connections and enforces the circuit breakers. It sends a
 * request again when the endpoint is known not to have processed it, up to three times, and once
 * when an idempotent request met a kept-alive connection that was closing.
 *
 * A request is cancelled when its owner ends. Its handle is valid until then. Headers, sent or
 * received, are in the owner's arena; the host may change those that it is given.
 */
#ifndef MORTISE_ABI_UPSTREAM_H
#define MORTISE_ABI_UPSTREAM_H

#include "endpoint.h"
#include "http.h"
#include "owner.h"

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
  MT_FAILURE_TOO_LARGE,
  MT_FAILURE_MAX_DURATION, /* The cluster's max_stream_duration. */
  MT_FAILURE_DROPPED,      /* By the cluster's drop_overloads. */
  MT_FAILURE_FORBIDDEN     /* The client chose a destination that it may not reach. */
} mt_failure;

typedef enum mt_upstream_protocol {
  MT_UPSTREAM_DEFAULT, /* What the cluster's config says. */
  MT_UPSTREAM_HTTP1,
  MT_UPSTREAM_HTTP2,
  /* No protocol: a connection of its own, whose bytes are the bodies. The request needs no headers.
   * The response begins with a status of 200 when the connection is open. `end` closes one
   * direction, and the request is over when both are closed. */
  MT_UPSTREAM_BYTES
} mt_upstream_protocol;

/* Frozen. A started request ends with a part that has `end`, with `failed`, or by `cancel`. */
typedef struct mt_upstream_callbacks {
  void (*response)(mt_owner* owner, void* argument, const mt_part* part);
  void (*failed)(mt_owner* owner, void* argument, mt_failure failure, mt_str details);
  /* Follows a `send` that returned false. */
  void (*writable)(mt_owner* owner, void* argument);
} mt_upstream_callbacks;

/* Sized. */
typedef struct mt_upstream_options {
  size_t size;
  mt_str cluster;
  const mt_upstream_callbacks* callbacks; /* Must outlive the request. */
  void* argument;
  bool skip_status_stats; /* Leave the response out of the cluster's upstream_rq_NNN counters. */

  /* It is an attempt to serve the filter's own request or connection. So it goes into the record
   * and the trace, and follows the route's priority, hash policy, metadata_match,
   * auto_host_rewrite and connect_config. */
  bool is_attempt;

  mt_upstream_protocol protocol;
  const uint64_t* hash; /* For balancers that use one; or null. */
  mt_str address;       /* As in mt_endpoint, to do without the balancer; or empty. */

  /* For a retry: the attempt before it, through which the host knows them all. */
  mt_upstream* previous;
  uint32_t repicks; /* How often to pick again on getting an endpoint already tried. */
  uint32_t attempts_per_priority; /* Unless 0: after each this many, leave the priorities tried. */
  bool may_repeat;                /* An endpoint already tried is no reason to pick again. */
  /* More reasons to pick again: an endpoint's "envoy.lb" metadata has all of one of these sets. */
  const mt_metadata_fields* omitted;
  size_t omitted_count;
} mt_upstream_options;

/* What only the sender knows, for the cluster's stats and its outlier detection. */
typedef enum mt_upstream_event {
  MT_EVENT_PER_TRY_TIMEOUT,
  MT_EVENT_PER_TRY_IDLE_TIMEOUT,
  MT_EVENT_RETRY_SUCCESS,
  MT_EVENT_RETRY_LIMIT_EXCEEDED,
  MT_EVENT_BACKOFF_EXPONENTIAL,
  MT_EVENT_BACKOFF_RATELIMITED,
  MT_EVENT_RETRY_OR_SHADOW_ABANDONED,
  MT_EVENT_INTERNAL_REDIRECT_SUCCEEDED,
  MT_EVENT_INTERNAL_REDIRECT_FAILED
} mt_upstream_event;

#define MT_UPSTREAM_SERVICE "mortise.upstream/1"

/* Sized. */
typedef struct mt_upstream_service {
  size_t size;

  /* Starts a request with its first part. Returns null and sets `failure` if it fails at once, in
   * which case there is no callback. */
  mt_upstream* (*start)(mt_owner* owner, const mt_upstream_options* options, const mt_part* first,
                        mt_failure* failure);

  /* Sends the next part. Returns false if the caller should stop until `writable`. A request that
   * is over drops the part. */
  bool (*send)(mt_upstream* request, const mt_part* part);

  /* Stops or restarts the response's body. Some of it may already be on its way. */
  void (*pause)(mt_upstream* request, bool paused);

  /* Ends the request with no further callback. `timed_out` counts it as a timeout. */
  void (*cancel)(mt_upstream* request, bool timed_out);

  /* Whether any of the request has been given to a connection. */
  bool (*was_sent)(mt_upstream* request);

  /* Asks leave to try again after this attempt, and returns false if the cluster has too many
   * retries under way. The place is held until an attempt with this one as `previous` has its
   * answer. Call it from the callback that brought the outcome, so that the status is counted as
   * retried. */
  bool (*claim_retry)(mt_upstream* request);

  void (*note)(mt_upstream* request, mt_upstream_event event);

  /* Runs the balancer for `cluster` and `hash`, and returns an `address`, or nothing. The result is
   * valid until the plugin returns. */
  mt_str (*choose)(mt_owner* owner, const mt_upstream_options* options);
} mt_upstream_service;

#endif
