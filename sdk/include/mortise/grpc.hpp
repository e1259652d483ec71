// The client's side of a unary gRPC call. Messages are bytes that the caller encodes.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "grpc_frames.hpp"
#include "owner.hpp"

namespace mortise::grpc {

enum class Status : uint8_t {
  ok,
  cancelled,
  unknown,
  invalid_argument,
  deadline_exceeded,
  not_found,
  already_exists,
  permission_denied,
  resource_exhausted,
  failed_precondition,
  aborted,
  out_of_range,
  unimplemented,
  internal,
  unavailable,
  data_loss,
  unauthenticated,
};

/// The outcome of a call. Its views are valid until the owner ends.
struct Reply {
  Status status;
  std::string_view message = {};  ///< The encoded response, if the status is `ok`.
  std::string_view error = {};    ///< The server's grpc-message, or what was wrong with its answer.
};

/// The message as a body carries it, in the arena.
inline std::string_view frame(mt_arena* arena, std::string_view message) {
  auto* bytes = static_cast<char*>(mt_arena_alloc(arena, kFrameHeadSize + message.size()));
  std::ranges::copy(frame_head(message.size()), bytes);
  std::ranges::copy(message, bytes + kFrameHeadSize);
  return {bytes, kFrameHeadSize + message.size()};
}

/// The message in a body that holds exactly one, uncompressed.
inline std::optional<std::string_view> unframe(std::string_view body) {
  if (body.size() < kFrameHeadSize || body[0] != 0) return std::nullopt;
  if (message_size(body) != body.size() - kFrameHeadSize) return std::nullopt;
  return body.substr(kFrameHeadSize);
}

/// What an HTTP status means when no grpc-status comes with it.
constexpr Status status_for_http(unsigned status) {
  switch (status) {
    case 400:
      return Status::internal;
    case 401:
      return Status::unauthenticated;
    case 403:
      return Status::permission_denied;
    case 404:
      return Status::unimplemented;
    case 429:
    case 502:
    case 503:
    case 504:
      return Status::unavailable;
    default:
      return Status::unknown;
  }
}

/// Makes `headers` those of a call to `method`, such as "/grpc.health.v1.Health/Check".
inline void set_request_headers(Headers headers, std::string_view method) {
  headers.set(MT_TOKEN_METHOD, "POST");
  headers.set(MT_TOKEN_PATH, method);
  headers.set(MT_TOKEN_CONTENT_TYPE, "application/grpc");
  headers.set(MT_TOKEN_TE, "trailers");
}

inline Reply read_reply(const mt_call_result& result) {
  if (result.failure == MT_FAILURE_TIMEOUT) return {Status::deadline_exceeded};
  if (result.failure == MT_FAILURE_TOO_LARGE) return {Status::resource_exhausted};
  if (result.failure != MT_FAILURE_NONE) return {Status::unavailable};

  const Headers last = result.trailers ? result.trailers : result.headers;
  const auto code = parse_number(last[MT_TOKEN_GRPC_STATUS]);
  if (code.value_or(0) != 0) {
    const bool is_known = code <= static_cast<uint64_t>(Status::unauthenticated);
    return {.status = is_known ? static_cast<Status>(code.value_or(0)) : Status::unknown,
            .error = last[MT_TOKEN_GRPC_MESSAGE]};
  }
  if (!code || result.status != 200) {
    return {.status = status_for_http(result.status), .error = "the answer is not gRPC"};
  }
  if (const auto message = unframe(view(result.body))) return {Status::ok, *message};
  return {.status = Status::internal, .error = "the answer is not one uncompressed message"};
}

/// An envoy.config.core.v3.GrpcService that uses `envoy_grpc`.
class Service {
 public:
  explicit Service(const Config& service, std::chrono::milliseconds default_timeout = {})
      : timeout_(service["timeout"].duration(default_timeout)) {
    const Config target = service["envoy_grpc"];
    if (!target) service.reject("needs envoy_grpc, which names a cluster");
    cluster_ = target["cluster_name"].string();
    authority_ = target["authority"].string(cluster_);
    for (const Config& entry : service["initial_metadata"].items()) {
      const auto& [name, value] =
          metadata_.emplace_back(entry["key"].string(), entry["value"].string());
      if (!mt_header_name_valid(str(name)) || !mt_header_value_valid(str(value))) {
        entry.reject("is not a valid header");
      }
    }
  }

  /// Calls `on_done(const Reply&)` as Owner::call does.
  template <typename Function>
  void call(Owner& owner, std::string_view method, std::string_view message,
            Function on_done) const {
    const Headers headers = owner.make_headers();
    headers.set(MT_TOKEN_AUTHORITY, authority_);
    set_request_headers(headers, method);
    if (timeout_.count() > 0) set_timeout(headers);
    for (const auto& [name, value] : metadata_) headers.add(name, value);
    owner.call({cluster_, headers, frame(owner.raw()->arena, message), timeout_, MT_UPSTREAM_HTTP2},
               [on_done = std::move(on_done)](const mt_call_result& result) mutable {
                 on_done(read_reply(result));
               });
  }

 private:
  void set_timeout(Headers headers) const {
    constexpr int64_t kLargest = 99'999'999;  // The header has at most eight digits.
    std::array<char, 9> text{};
    char* end = std::to_chars(text.data(), &text.back(), std::min(timeout_.count(), kLargest)).ptr;
    *end++ = 'm';
    headers.set(MT_TOKEN_GRPC_TIMEOUT, {text.data(), end});
  }

  std::chrono::milliseconds timeout_;
  std::string cluster_;
  std::string authority_;
  std::vector<std::pair<std::string, std::string>> metadata_;
};

}  // namespace mortise::grpc
