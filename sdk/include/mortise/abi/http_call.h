/* Whole-message HTTP calls from a filter to a cluster. [worker]
 *
 * A call belongs to its filter's stream, and is cancelled when the stream ends.
 */
#ifndef MORTISE_ABI_HTTP_CALL_H
#define MORTISE_ABI_HTTP_CALL_H

#include "upstream.h"

/* Sized. */
typedef struct mt_call_request {
  size_t size;
  mt_str cluster;
  /* In the stream's arena, and the call's from now on. :method defaults to GET, :path to "/" and
   * :authority to the cluster's name. */
  mt_headers* headers;
  mt_str body;
  uint64_t timeout_ms; /* 0 means 15 seconds. */
} mt_call_request;

/* Sized. Valid until the stream ends. Unless `failure` is MT_FAILURE_NONE, the rest is empty. */
typedef struct mt_call_result {
  size_t size;
  mt_failure failure; /* MT_FAILURE_TOO_LARGE for a body over the stream's buffer limit. */
  unsigned status;
  mt_headers* headers;
  mt_str body;
} mt_call_result;

typedef void (*mt_call_callback)(mt_filter* filter, void* argument, const mt_call_result* result);

#define MT_HTTP_CALL_SERVICE "mortise.http_call/1"

/* Sized. */
typedef struct mt_http_call_service {
  size_t size;

  /* Returns MT_FAILURE_NONE if the call is pending. Only then is `done` called: once, later, and
   * not at all if the stream ends first. */
  mt_failure (*call)(mt_filter* filter, const mt_call_request* request, mt_call_callback done,
                     void* argument);
} mt_http_call_service;

#endif
