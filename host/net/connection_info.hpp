#pragma once

#include <string>

#include "io/local_ref.hpp"
#include "net/address.hpp"

namespace mortise::net {

/// Facts about an accepted connection, for the streams that may outlive it.
struct ConnectionInfo : io::LocallyCounted {
  Address peer;
  Address local;
  bool secure = false;
  bool peer_verified = false;  ///< It showed a certificate that passed.
  std::string protocol;        ///< From ALPN.
  std::string server_name;
  std::string peer_subject;
};

}  // namespace mortise::net
