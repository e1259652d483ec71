/* The route that a request matched. The host matches; a router filter acts on the result. [worker]
 */
#ifndef MORTISE_ABI_ROUTE_H
#define MORTISE_ABI_ROUTE_H

#include "http_filter.h"

typedef enum mt_route_action { MT_ROUTE_FORWARD, MT_ROUTE_DIRECT_RESPONSE } mt_route_action;

/* Sized. Valid until the stream ends. */
typedef struct mt_route {
  size_t size;
  mt_str name;
  mt_route_action action;

  /* MT_ROUTE_FORWARD */
  mt_str cluster;
  uint64_t timeout_ms; /* From the end of the request to the end of the response; 0 for none. */

  /* MT_ROUTE_DIRECT_RESPONSE */
  unsigned status;
  mt_str body;
} mt_route;

#define MT_ROUTE_SERVICE "mortise.route/1"

/* Sized. */
typedef struct mt_route_service {
  size_t size;

  /* The request's route, or null if none matches. */
  const mt_route* (*route)(mt_filter* filter);

  /* Matches again, after the filter has changed the request's headers. */
  void (*rematch)(mt_filter* filter);

  /* Applies the route's rewrites and header changes to the request. Only the first call acts. */
  void (*prepare_request)(mt_filter* filter);
} mt_route_service;

#endif
