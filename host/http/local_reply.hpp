#pragma once

#include <optional>
#include <string_view>

#include "io/arena.hpp"
#include "net/parcel.hpp"

namespace mortise::http {

/// A response that the proxy makes itself.
struct LocalReply {
  unsigned status;
  std::string_view body;
  std::string_view details;
  const mt_headers* headers = nullptr;  ///< More headers, or null.
};

/// Puts the whole response into `response`, in the form that the request calls for. It keeps no
/// view of `reply`. `request` is null if the request's headers never arrived.
void write_local_reply(const LocalReply& reply, mt_headers* request, io::Arena& arena,
                       net::Parcel& response);

}  // namespace mortise::http
