// The services that filters call.
#pragma once

#include <mortise/abi.h>

namespace mortise::http {

extern const mt_stream_service kStreamService;
extern const mt_route_service kRouteService;
extern const mt_header_edit_service kHeaderEditService;
extern const mt_upstream_service kUpstreamService;
extern const mt_http_call_service kHttpCallService;
extern const mt_timer_service kTimerService;
extern const mt_post_service kPostService;

}  // namespace mortise::http
