#include "field_list.hpp"

namespace http2 {
namespace {

using mortise::Tunnel;
using mortise::view;

/// nghttp2's struct has no const, but it only reads what it does not copy.
uint8_t* bytes(std::string_view text) {
  return reinterpret_cast<uint8_t*>(const_cast<char*>(text.empty() ? "" : text.data()));
}

/// Indexing such a header would only push useful entries out of the HPACK table.
bool never_repeats(mt_token token) {
  return token == MT_TOKEN_X_REQUEST_ID || token == MT_TOKEN_TRACEPARENT;
}

}  // namespace

std::span<const nghttp2_nv> FieldList::request(const mortise::OutgoingHeaders& headers,
                                               bool secure) {
  const std::string_view link_scheme = secure ? "https" : "http";
  fields_.clear();
  const Tunnel tunnel = headers.tunnel();
  add(":method", tunnel == Tunnel::kNone ? headers.method : "CONNECT");
  add(":authority", headers.authority);
  if (tunnel != Tunnel::kConnect) {
    add(":scheme", headers.scheme.empty() ? link_scheme : headers.scheme);
    add(":path", headers.path);
  }
  if (tunnel == Tunnel::kUpgrade) add(":protocol", headers.upgrade);
  add_given(headers.all);
  if (headers.length.declared() && tunnel == Tunnel::kNone) {
    add("content-length", headers.length_text);
  }
  return fields_;
}

std::span<const nghttp2_nv> FieldList::response(const mortise::OutgoingHeaders& headers,
                                                bool opens_tunnel) {
  fields_.clear();
  add(":status", headers.status == 101 ? "200" : headers.status_text);
  add_given(headers.all);
  if (headers.length.declared() && mortise::status_allows_length(headers.status) && !opens_tunnel) {
    add("content-length", headers.length_text);
  }
  return fields_;
}

std::span<const nghttp2_nv> FieldList::trailers(mortise::Headers trailers) {
  fields_.clear();
  add_given(trailers);
  return fields_;
}

void FieldList::add(std::string_view name, std::string_view value, uint8_t flags) {
  flags |= NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE;
  fields_.push_back({bytes(name), bytes(value), name.size(), value.size(), flags});
}

void FieldList::add_given(mortise::Headers headers) {
  for (const mt_header& header : headers) {
    if (!mortise::is_passed_on(header)) continue;
    // In HTTP/2, a space at either end of a value makes the message malformed.
    add(view(header.name), mortise::trim(view(header.value)),
        never_repeats(header.token) ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE);
  }
}

}  // namespace http2
