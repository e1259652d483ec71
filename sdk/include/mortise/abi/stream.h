/* What a filter can ask of its stream. [worker]
 *
 * Actions may be called from any hook or callback, any number of times. They are recorded, and take
 * effect after the filter has returned. The first `reply` or `reset` wins, and the request then
 * goes no further whatever the hook returns. An action that no longer makes sense is ignored.
 */
#ifndef MORTISE_ABI_STREAM_H
#define MORTISE_ABI_STREAM_H

#include "http_filter.h"

/* Sized. A response made by the proxy. A gRPC request gets it in gRPC's form. */
typedef struct mt_reply {
  size_t size;
  unsigned status;           /* 200 to 599; anything else is sent as 500. */
  mt_str body;               /* Sent as text/plain unless `headers` has a content-type. */
  mt_str details;            /* A short word for logs that says why. */
  const mt_headers* headers; /* More headers, or null. */
} mt_reply;

/* Sized. Facts about a stream. A string is empty when it does not apply. */
typedef struct mt_stream_info {
  size_t size;
  mt_protocol protocol;
  bool secure;
  uint64_t start_time_ms; /* On the timer service's clock. */
  mt_str client_ip;       /* The client, as far as trusted proxies report it. */
  mt_str peer_address;    /* The connection's far end, as "ip:port". */
  mt_str local_address;
  mt_str server_name;       /* From the TLS handshake. */
  mt_str peer_subject;      /* Of the client's certificate, if it was verified. */
  const mt_str* peer_names; /* Of the same: its URI names, then its DNS names. */
  size_t peer_name_count;
  mt_str client_address; /* The same as `peer_address`, unless a listener filter knew better. */
  bool internal;         /* The request came straight from an internal address. */
  uint32_t restarts;     /* How often the request has been restarted. */
} mt_stream_info;

#define MT_STREAM_SERVICE "mortise.stream/1"

/* Sized. What it returns is valid until the stream ends. */
typedef struct mt_stream_service {
  size_t size;

  /* A message's headers or trailers, or null if they have not arrived. */
  mt_headers* (*headers)(mt_filter* filter, mt_direction direction);
  mt_headers* (*trailers)(mt_filter* filter, mt_direction direction);

  /* The message's trailers, made empty if there were none. Null unless this filter has been shown
   * the end of the message and has not yet passed it on. */
  mt_headers* (*add_trailers)(mt_filter* filter, mt_direction direction);

  /* The body that this filter has kept back. It may be changed, and bytes added to it go out when
   * the filter next continues or resumes. When a whole message reaches the end of the chain at
   * once, the host corrects its content-length; a filter that changes a body as it streams must
   * remove that header. */
  mt_buffer* (*kept)(mt_filter* filter, mt_direction direction);

  /* Passes on what the filter has kept back, and ends its hold. */
  void (*resume)(mt_filter* filter, mt_direction direction);

  /* Answers the request. The reply passes through the response filters if no other response has
   * begun, skips them if one has, and resets the stream if that one has reached the client. */
  void (*reply)(mt_filter* filter, const mt_reply* reply);

  /* Produces the response part by part. The first filter to give headers owns the response; its
   * `response_blocked` hook paces it. Headers must be in the stream's arena. */
  void (*respond)(mt_filter* filter, const mt_part* part);

  /* Aborts the stream with no answer. */
  void (*reset)(mt_filter* filter, mt_str details);

  /* Stops the request's body at its source until each filter that paused it has let go. */
  void (*pause_request)(mt_filter* filter, bool paused);

  /* This filter's `typed_per_filter_config` at one level of the matched route, or null. */
  void* (*route_config)(mt_filter* filter, mt_route_level level);

  const mt_stream_info* (*info)(mt_filter* filter);

  /* Strings that filters leave for each other, by namespace and key. `data` is null if unset. */
  mt_str (*metadata)(mt_filter* filter, mt_str space, mt_str key);
  void (*set_metadata)(mt_filter* filter, mt_str space, mt_str key, mt_str value);

  /* Ends every filter on the stream, and runs the chain anew for another request, as an internal
   * redirect does. The part is a whole request, with headers in the stream's arena. Metadata is
   * kept. It competes with `reply` and `reset`. Returns false, and does nothing, unless the whole
   * request has arrived and no response has begun. */
  bool (*restart)(mt_filter* filter, const mt_part* request);

  /* Marks the request as a health check, which logs can leave out and tracing ignores. */
  void (*mark_health_check)(mt_filter* filter);
} mt_stream_service;

#endif
