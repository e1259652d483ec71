#pragma once

#include <optional>
#include <string_view>

#include <mortise/headers.hpp>

namespace router {

/// The x-envoy-* headers by which a client steers the router. Only internal clients' get this far.
struct ControlHeaders {
  using Value = std::optional<std::string_view>;

  /// Removes them from the request, and returns them in its arena.
  static const ControlHeaders& take(mortise::Headers request);

  Value timeout;
  Value per_try_timeout;
  Value timeout_alt_response;
  Value hedge;
  Value retry_on;
  Value retry_grpc_on;
  Value max_retries;
  Value retriable_statuses;
  Value retriable_headers;
};

/// Whether a header that `strict_check_headers` can name has a value that makes sense.
bool is_valid_control(std::string_view name, std::string_view value);

}  // namespace router
