#pragma once

#include "mortise/abi/stats_sink.h"

namespace mortise::net {

extern const mt_datagram_service kDatagramService;

}  // namespace mortise::net
