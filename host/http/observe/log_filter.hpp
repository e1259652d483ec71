#pragma once

#include <functional>

#include "http/observe/stream_info.hpp"

namespace mortise::http {

using LogFilter = std::function<bool(const StreamInfo&)>;

/// From an envoy.config.accesslog.v3.AccessLogFilter. An absent one passes everything.
LogFilter read_log_filter(const config::Node& filter);

/// The number that the request's id starts with, so that all proxies on its way sample it alike; or
/// else a random one.
uint64_t sampling_number(const StreamInfo& info);

}  // namespace mortise::http
