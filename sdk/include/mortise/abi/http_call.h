/* Whole-message HTTP calls to a cluster. [main] or [worker]
 *
 * A call is cancelled when its owner ends.
 */
#ifndef MORTISE_ABI_HTTP_CALL_H
#define MORTISE_ABI_HTTP_CALL_H

#include "upstream.h"

/* Sized. */
typedef struct mt_call_request {
  size_t size;
  mt_str cluster;
  /* In the owner's arena, and the call's from now on. :method defaults to GET, :path to "/" and
   * :authority to the cluster's name. */
  mt_headers* headers;
  mt_str body;
  uint64_t timeout_ms; /* 0 means 15 seconds. */
  mt_upstream_protocol protocol;
} mt_call_request;

/* Sized. Valid until the owner ends. Unless `failure` is MT_FAILURE_NONE, the rest is empty. */
typedef struct mt_call_result {
  size_t size;
  mt_failure failure; /* MT_FAILURE_TOO_LARGE for a body over the buffer limit. */
  unsigned status;
  mt_headers* headers;
  mt_str body;
  mt_headers* trailers; /* Or null. */
} mt_call_result;

typedef void (*mt_call_callback)(mt_owner* owner, void* argument, const mt_call_result* result);

#define MT_HTTP_CALL_SERVICE "mortise.http_call/1"

/* Sized. */
typedef struct mt_http_call_service {
  size_t size;

  /* Returns MT_FAILURE_NONE if the call is pending. Only then is `done` called: once, later, and
   * not at all if the owner ends first. */
  mt_failure (*call)(mt_owner* owner, const mt_call_request* request, mt_call_callback done,
                     void* argument);
} mt_http_call_service;

#endif
