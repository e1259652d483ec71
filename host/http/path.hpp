// Cleaning a request's target. The query is never changed.
#pragma once

#include <optional>
#include <string_view>

#include "io/arena.hpp"

namespace mortise::http {

/// RFC 3986 normalization, so that a route sees the path that a backend will act on: escapes of
/// unreserved characters are decoded, backslashes become slashes, and dot segments are resolved.
/// None for a path with an escaped NUL.
std::optional<std::string_view> normalize_path(std::string_view target, io::Arena& arena);

/// Decodes %2F and %5C.
std::string_view unescape_slashes(std::string_view target, io::Arena& arena);

std::string_view merge_slashes(std::string_view target, io::Arena& arena);

}  // namespace mortise::http
