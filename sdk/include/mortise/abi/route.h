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
  mt_str cluster;        /* Already chosen by weight or header, where the route says so. */
  uint64_t buffer_limit; /* How much of the request may be kept for sending again. */

  /* MT_ROUTE_DIRECT_RESPONSE */
  unsigned status;
  mt_str body;
  mt_str location;     /* Of a redirect, or empty. */
  mt_str content_type; /* Or empty. */
} mt_route;

/* The interface of a factory for settings that Envoy keeps in the routes' own fields, such as
 * `retry_policy` and `rate_limits`. It has no vtable and no type, and has the same name and plugin
 * as its filter. Wherever the filter is in the chain, it is configured with each RouteAction,
 * VirtualHost and RouteConfiguration, and reads the fields that are its business. */
#define MT_HTTP_FILTER_FIELDS "mortise.http_filter_fields/1"

#define MT_ROUTE_SERVICE "mortise.route/1"

/* Sized. */
typedef struct mt_route_service {
  size_t size;

  /* The request's route, or null if none matches. */
  const mt_route* (*route)(mt_filter* filter);

  /* Matches again, after the filter has changed the request's headers. */
  void (*rematch)(mt_filter* filter);

  /* Applies the route's rewrites and header changes to the request. Only the first call acts.
   * `tell_original` records what was rewritten in x-envoy-original-path and -host. */
  void (*prepare_request)(mt_filter* filter, bool tell_original);

  /* This filter's MT_HTTP_FILTER_FIELDS config at one level of the route, or null. */
  void* (*fields)(mt_filter* filter, mt_route_level level);
} mt_route_service;

#endif
