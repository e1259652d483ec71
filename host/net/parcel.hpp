#pragma once

#include <utility>

#include <mortise/abi/http.h>

#include "io/buffer.hpp"

namespace mortise::net {

/// A stretch of an HTTP message that is waiting somewhere: an mt_part that owns its body.
struct Parcel {
  bool empty() const { return headers == nullptr && body.empty() && !end; }

  /// Whether the headers are all that the message has.
  bool ends_with_headers() const { return end && body.empty() && trailers == nullptr; }

  /// Appends the next stretch of the same message, taking its body.
  void add(const mt_part& part) {
    if (part.headers) headers = part.headers;
    if (part.body && part.body->size != 0) body.take(io::Buffer::from(part.body));
    if (part.end) trailers = part.trailers;
    end = end || part.end;
  }

  /// The same, leaving the other parcel empty.
  void take(Parcel& other) {
    add(other.part());
    other.clear();
  }

  mt_part part() { return {headers, &body, trailers, end}; }

  void clear() {
    headers = trailers = nullptr;
    body.clear();
    end = false;
  }

  mt_headers* headers = nullptr;
  io::Buffer body;
  mt_headers* trailers = nullptr;
  bool end = false;
};

}  // namespace mortise::net
