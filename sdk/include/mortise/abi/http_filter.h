/* HTTP filters. [worker]
 *
 * A request passes through the chain's filters in order, and its response in reverse. In each
 * direction a filter sees the headers; then, unless they had `end`, the body in one or more pieces,
 * the last of which has `end` and may be empty; then the trailers, if there are any. Interim
 * responses pass the filters by.
 *
 * A tunnel has one form in every protocol: a CONNECT, or a request with an `upgrade` header, which
 * is accepted by a 2xx or a 101 respectively. The bodies are then the tunnel's bytes.
 */
#ifndef MORTISE_ABI_HTTP_FILTER_H
#define MORTISE_ABI_HTTP_FILTER_H

#include "http.h"
#include "owner.h"

/* One filter on one stream, valid from `start` until `finish` returns. Its arena is the stream's.
 */
typedef mt_owner mt_filter;

/* Where a filter's settings can stand in the routes, from the most specific to the least. */
typedef enum mt_route_level {
  MT_LEVEL_WEIGHTED_CLUSTER,
  MT_LEVEL_ROUTE,
  MT_LEVEL_VIRTUAL_HOST,
  MT_LEVEL_ROUTE_TABLE,
  MT_LEVEL_COUNT
} mt_route_level;

typedef enum mt_verdict {
  /* Pass this on, after whatever the filter had kept back. */
  MT_CONTINUE,
  /* Keep this back, and show the filter no more of this message until it calls `resume`. When
   * what waits reaches the buffer limit, the sender is paused. */
  MT_HOLD,
  /* Keep this back, and go on showing the filter the message. At the message's end this is
   * MT_HOLD. A body kept past the buffer limit gets 413, or 500 if it is a response. */
  MT_BUFFER
} mt_verdict;

/* Frozen. The hooks for one direction. A null hook continues, unless the filter is buffering. */
typedef struct mt_message_hooks {
  mt_verdict (*headers)(mt_filter* filter, mt_headers* headers, bool end);
  /* `data` holds only the new bytes, and may be changed. Earlier ones are in `kept`. */
  mt_verdict (*body)(mt_filter* filter, mt_buffer* data, bool end);
  mt_verdict (*trailers)(mt_filter* filter, mt_headers* trailers);
} mt_message_hooks;

#define MT_HTTP_FILTER "mortise.http_filter/1"

/* Sized. Every hook is optional. */
typedef struct mt_http_filter {
  size_t size;
  size_t state_size;
  bool terminal; /* It answers every request, so it is the last in its chain. */

  /* Runs when the request's headers have arrived, before any filter sees them. */
  void (*start)(mt_filter* filter);

  /* Runs when the stream is over, however it ended. The filter's timers and calls have been
   * cancelled, and actions on the stream are ignored. */
  void (*finish)(mt_filter* filter);

  mt_message_hooks request;
  mt_message_hooks response;

  /* Tells the filter that is calling `respond` to stop producing, or that it may go on. */
  void (*response_blocked)(mt_filter* filter, bool blocked);
} mt_http_filter;

/* The interface of a factory for `typed_per_filter_config`. It has no vtable, and has the same name
 * and plugin as its filter, which reads the result with the stream service's `route_config`. */
#define MT_HTTP_FILTER_ROUTE "mortise.http_filter_route/1"

#endif
