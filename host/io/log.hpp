// The process's log, on standard error. Any thread may write to it.
#pragma once

#include <string_view>

#include <mortise/abi/plugin.h>

#include "io/text.hpp"

namespace mortise::io {

/// Takes one of Envoy's level names. Throws std::invalid_argument for any other.
void set_log_level(std::string_view name);

bool log_enabled(mt_log_level level);

/// Control characters are escaped, so no message can forge a line.
void write_log(mt_log_level level, std::string_view source, std::string_view message);

template <typename... Pieces>
void log(mt_log_level level, std::string_view source, const Pieces&... pieces) {
  if (log_enabled(level)) write_log(level, source, concat(pieces...));
}

}  // namespace mortise::io
