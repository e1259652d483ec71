// What the proxy has to know of gRPC.
#pragma once

#include <string>

#include "http/observe/stream_info.hpp"

namespace mortise::http {

constexpr unsigned kGrpcDeadlineExceeded = 4;

/// `request` may be null.
bool is_grpc(mt_headers* request);

/// The mapping that gRPC specifies for HTTP statuses.
unsigned grpc_status_for(unsigned http_status);
/// From the trailers, the headers or else the HTTP status.
unsigned grpc_status_of(const StreamInfo& info);
/// Such as "NotFound", or in snake case "NOT_FOUND".
std::string grpc_status_name(unsigned status, bool snake_case);

/// The value of a grpc-message header for this text.
std::string grpc_message(std::string_view text);
/// A grpc-timeout header in milliseconds, rounded up; or none if it is malformed.
std::optional<io::Millis> parse_grpc_timeout(std::string_view text);

}  // namespace mortise::http
