#pragma once

#include <nghttp2/nghttp2.h>

#include <span>
#include <vector>

#include <mortise/codec.hpp>

namespace http2 {

/// Lists valid headers in the form and order that nghttp2 sends. Each list lasts until the next.
/// nghttp2 is told not to copy the text, so a list must be flushed before the headers can die.
class FieldList {
 public:
  std::span<const nghttp2_nv> request(const mortise::OutgoingHeaders& headers, bool secure);
  std::span<const nghttp2_nv> response(const mortise::OutgoingHeaders& headers, bool opens_tunnel);
  std::span<const nghttp2_nv> trailers(mortise::Headers trailers);

 private:
  void add(std::string_view name, std::string_view value, uint8_t flags = NGHTTP2_NV_FLAG_NONE);
  void add_given(mortise::Headers headers);

  std::vector<nghttp2_nv> fields_;
};

}  // namespace http2
