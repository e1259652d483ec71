// Upgrades, which HTTP/2 spells as an extended CONNECT (RFC 8441) that a 2xx accepts.
#include "session.hpp"

namespace http2 {
namespace {

using mortise::Headers;
using mortise::services;
using mortise::Tunnel;

void set_upgrade(Headers headers, std::string_view protocol) {
  headers.set(MT_TOKEN_UPGRADE, protocol);
  headers.set(MT_TOKEN_CONNECTION, "upgrade");
}

}  // namespace

void Session::translate_connect(Stream& stream, Headers request) const {
  const std::string_view protocol = request[MT_TOKEN_PROTOCOL];
  request.remove(MT_TOKEN_PROTOCOL);
  request.remove(MT_TOKEN_CONTENT_LENGTH);
  // "bytestream" is Envoy's word for a plain CONNECT in the extended form.
  if (protocol.empty() || protocol == "bytestream") {
    stream.tunnel = Tunnel::kConnect;
    request.remove(MT_TOKEN_PATH);
    request.set(MT_TOKEN_SCHEME, link_.secure ? "https" : "http");
  } else {
    stream.tunnel = Tunnel::kUpgrade;
    request.set(MT_TOKEN_METHOD, "GET");
    set_upgrade(request, protocol);
  }
}

void Session::translate_acceptance(const Stream& stream, Headers response) {
  response.remove(MT_TOKEN_CONTENT_LENGTH);
  if (stream.tunnel != Tunnel::kUpgrade) return;
  response.set(MT_TOKEN_STATUS, "101");
  set_upgrade(response, stream.upgrade);
}

bool Session::must_await_settings(const Stream& stream, const mt_part& part) const {
  if (has_peer_settings_ || link_.server) return false;
  return stream.held.headers || (stream.sending == Stream::Sending::kHead && part.headers &&
                                 mt_headers_find_token(part.headers, MT_TOKEN_UPGRADE) != nullptr);
}

bool Session::hold(Stream& stream, const mt_part& part) {
  mt_part& held = stream.held;
  if (held.headers == nullptr) {
    held = {.headers = part.headers, .body = services.buffer->create(stream.exchange->arena)};
    awaiting_settings_.push_back(&stream);
  }
  if (part.body) mortise::Buffer(held.body).take(part.body);
  held.trailers = part.trailers;
  held.end = part.end;
  stream.owes_writable = held.end || held.body->size > link_.buffer_limit;
  return !stream.owes_writable;
}

void Session::send_held() {
  for (Stream* stream : std::exchange(awaiting_settings_, {})) {
    const bool was_blocked = std::exchange(stream->owes_writable, false);
    if (send(*stream->exchange, std::exchange(stream->held, {})) && was_blocked) {
      services.codec->writable(stream->exchange);
    }
  }
}

}  // namespace http2
