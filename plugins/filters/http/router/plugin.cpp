// envoy.filters.http.router
#include "router.hpp"

MORTISE_PLUGIN(.name = "router", .version = MORTISE_VERSION,
               .factories = {
                   mortise::http_filter<router::Router>(
                       "envoy.filters.http.router",
                       "type.googleapis.com/envoy.extensions.filters.http.router.v3.Router"),
                   mortise::factory<router::RouteFields>(MT_HTTP_FILTER_FIELDS,
                                                         "envoy.filters.http.router", nullptr,
                                                         nullptr)})
