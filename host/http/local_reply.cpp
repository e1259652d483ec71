#include "http/local_reply.hpp"

#include <span>

#include <mortise/headers.hpp>

namespace mortise::http {
namespace {

bool is_grpc(Headers request) {
  const std::string_view type = request[MT_TOKEN_CONTENT_TYPE];
  return type == "application/grpc" || type.starts_with("application/grpc+");
}

/// The mapping that gRPC specifies for HTTP statuses.
std::string_view grpc_status(unsigned status) {
  switch (status) {
    case 400:
      return "13";
    case 401:
      return "16";
    case 403:
      return "7";
    case 404:
      return "12";
    case 429:
    case 502:
    case 503:
    case 504:
      return "14";
    default:
      return "2";
  }
}

std::string grpc_message(std::string_view text) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte <= '~' && byte != '%') {
      encoded += c;
    } else {
      encoded += {'%', kHex[byte >> 4], kHex[byte & 15]};
    }
  }
  return encoded;
}

}  // namespace

void write_local_reply(const LocalReply& reply, mt_headers* request, io::Arena& arena,
                       net::Parcel& response) {
  const unsigned status = reply.status >= 200 && reply.status <= 599 ? reply.status : 500;
  const Headers headers = mt_headers_create(&arena, 8);
  response.clear();
  response.add({.headers = headers.raw(), .end = true});
  if (reply.headers) {
    for (const mt_header& extra : std::span(reply.headers->items, reply.headers->count)) {
      headers.add(view(extra.name), view(extra.value));
    }
  }

  if (request && is_grpc(request)) {
    headers.set(MT_TOKEN_STATUS, "200");
    headers.set(MT_TOKEN_CONTENT_TYPE, "application/grpc");
    headers.remove(MT_TOKEN_CONTENT_LENGTH);
    if (!headers.get(MT_TOKEN_GRPC_STATUS)) headers.set(MT_TOKEN_GRPC_STATUS, grpc_status(status));
    if (!reply.body.empty()) headers.set(MT_TOKEN_GRPC_MESSAGE, grpc_message(reply.body));
    return;
  }

  headers.set(MT_TOKEN_STATUS, Digits(status));
  if (status == 204 || status == 304) return;
  headers.set(MT_TOKEN_CONTENT_LENGTH, Digits(reply.body.size()));
  if (reply.body.empty()) return;
  if (!headers.get(MT_TOKEN_CONTENT_TYPE)) headers.set(MT_TOKEN_CONTENT_TYPE, "text/plain");
  if (!request || Headers(request)[MT_TOKEN_METHOD] != "HEAD") response.body.append(reply.body);
}

}  // namespace mortise::http
