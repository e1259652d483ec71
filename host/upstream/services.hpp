// The services that send requests to clusters.
#pragma once

#include "mortise/abi.h"

namespace mortise::upstream {

extern const mt_upstream_service kUpstreamService;
extern const mt_http_call_service kHttpCallService;

}  // namespace mortise::upstream
