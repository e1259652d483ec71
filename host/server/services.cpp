#include "server/services.hpp"

#include "http/services.hpp"
#include "net/exchange.hpp"
#include "plugin/services.hpp"
#include "upstream/cluster.hpp"

namespace mortise::server {

void provide_all_services() {
  using plugin::provide_service;
  plugin::provide_basic_services();
  provide_service(MT_CODEC_SERVICE, &net::kCodecService);
  provide_service(MT_CLUSTER_SERVICE, &upstream::kClusterService);
  provide_service(MT_HEADER_EDIT_SERVICE, &http::kHeaderEditService);
  provide_service(MT_HTTP_CALL_SERVICE, &http::kHttpCallService);
  provide_service(MT_POST_SERVICE, &http::kPostService);
  provide_service(MT_ROUTE_SERVICE, &http::kRouteService);
  provide_service(MT_STREAM_SERVICE, &http::kStreamService);
  provide_service(MT_TIMER_SERVICE, &http::kTimerService);
  provide_service(MT_UPSTREAM_SERVICE, &http::kUpstreamService);
}

}  // namespace mortise::server
