// The services that filters call.
#pragma once

#include <mortise/abi.h>

namespace mortise::http {

extern const mt_stream_service kStreamService;
extern const mt_route_service kRouteService;
extern const mt_header_edit_service kHeaderEditService;
extern const mt_matcher_service kMatcherService;
extern const mt_record_service kRecordService;
extern const mt_connection_service kConnectionService;

}  // namespace mortise::http
