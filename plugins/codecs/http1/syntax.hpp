// The grammar of RFC 9112 below the level of a message.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace http1 {

/// The size in a chunk's first line, given without its line end. Extensions are checked and
/// ignored.
std::optional<uint64_t> parse_chunk_size(std::string_view line);

}  // namespace http1
