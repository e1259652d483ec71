#pragma once

#include <atomic>
#include <string>

#include "io/local_ref.hpp"
#include "net/address.hpp"
#include "net/certificate.hpp"

namespace mortise::net {

/// What a TLS handshake settled.
struct TlsFacts {
  std::string_view version;
  std::string_view cipher;
  Certificate own;                ///< Or null.
  std::vector<Certificate> peer;  ///< What the peer showed, from its leaf on. It may be empty.
  bool peer_verified = false;

  /// The peer's certificate if it passed verification, or null.
  const X509* verified_peer() const { return peer_verified ? peer.front().get() : nullptr; }
};

/// Facts about a connection, for the streams that may outlive it.
struct ConnectionInfo : io::LocallyCounted {
  bool secure() const { return tls != nullptr; }
  const X509* verified_peer() const { return tls ? tls->verified_peer() : nullptr; }
  /// The socket's own far end, even if a listener filter has replaced `peer`.
  const Address& direct_peer() const { return replaced_peer ? *replaced_peer : peer; }

  uint64_t id = 0;
  Address peer;
  Address local;
  std::unique_ptr<Address> replaced_peer;
  bool local_restored = false;  ///< `local` is where the client was going, not where it arrived.
  std::string protocol;         ///< From ALPN.
  std::string server_name;
  std::unique_ptr<TlsFacts> tls;
};

/// A number that no other connection of this process has.
inline uint64_t next_connection_id() {
  static std::atomic<uint64_t> last = 0;
  return last.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace mortise::net
