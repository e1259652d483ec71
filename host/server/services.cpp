#include "server/services.hpp"

#include "http/services.hpp"
#include "net/datagram.hpp"
#include "net/dns_service.hpp"
#include "net/exchange.hpp"
#include "plugin/services.hpp"
#include "upstream/cluster.hpp"
#include "upstream/cluster_facts.hpp"
#include "upstream/services.hpp"
#include "xds/on_demand.hpp"

namespace mortise::server {

void provide_all_services() {
  using plugin::provide_service;
  plugin::provide_basic_services();
  provide_service(MT_CODEC_SERVICE, &net::kCodecService);
  provide_service(MT_DATAGRAM_SERVICE, &net::kDatagramService);
  provide_service(MT_LOG_FILE_SERVICE, &plugin::kLogFileService);
  provide_service(MT_DNS_SERVICE, &net::kDnsService);
  provide_service(MT_CLUSTER_FACTS_SERVICE, &upstream::kClusterFactsService);
  provide_service(MT_CLUSTER_SERVICE, &upstream::kClusterService);
  provide_service(MT_HTTP_CALL_SERVICE, &upstream::kHttpCallService);
  provide_service(MT_PROBE_SERVICE, &upstream::kProbeService);
  provide_service(MT_UPSTREAM_SERVICE, &upstream::kUpstreamService);
  provide_service(MT_CONNECTION_SERVICE, &http::kConnectionService);
  provide_service(MT_HEADER_EDIT_SERVICE, &http::kHeaderEditService);
  provide_service(MT_MATCHER_SERVICE, &http::kMatcherService);
  provide_service(MT_RECORD_SERVICE, &http::kRecordService);
  provide_service(MT_ROUTE_SERVICE, &http::kRouteService);
  provide_service(MT_STREAM_SERVICE, &http::kStreamService);
  provide_service(MT_XDS_SERVICE, &xds::kXdsService);
}

}  // namespace mortise::server
