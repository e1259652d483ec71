/* The whole C ABI. Start reading at abi/base.h, then abi/plugin.h. */
#ifndef MORTISE_ABI_H
#define MORTISE_ABI_H

#include "abi/arena.h"
#include "abi/base.h"
#include "abi/buffer.h"
#include "abi/cluster.h"
#include "abi/codec.h"
#include "abi/config.h"
#include "abi/header_edit.h"
#include "abi/headers.h"
#include "abi/http.h"
#include "abi/http_call.h"
#include "abi/http_filter.h"
#include "abi/listener_filter.h"
#include "abi/load_balancer.h"
#include "abi/plugin.h"
#include "abi/post.h"
#include "abi/route.h"
#include "abi/stats.h"
#include "abi/stream.h"
#include "abi/timer.h"
#include "abi/tokens.h"
#include "abi/upstream.h"

#endif
