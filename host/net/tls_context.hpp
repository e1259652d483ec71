#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <vector>

#include "net/peer_verifier.hpp"

namespace mortise::net {

/// A DownstreamTlsContext or an UpstreamTlsContext. It is immutable, and all workers share it.
class TlsContext {
 public:
  /// What a context may hold itself or get by name.
  struct Secrets {
    std::vector<config::Node> certificates;
    config::Node validation;
    bool is_complete = true;  ///< If not, every handshake fails.
  };

  TlsContext(const config::Node& context, const Secrets& secrets, TlsRole role);

  SSL_CTX* native() const { return native_.get(); }
  const PeerVerifier& verifier() const { return verifier_; }
  const std::string& sni() const { return sni_; }
  /// Whether the endpoint's host name is sent in place of `sni`.
  bool sends_host_name() const { return sends_host_name_; }
  bool must_match_sni() const { return must_match_sni_; }

  /// The configured protocols in ALPN's wire form, or nothing.
  const std::string& alpn() const { return alpn_; }

 private:
  void read_parameters(const config::Node& parameters);
  void set_up_server(const config::Node& context, bool is_complete);
  void set_up_verification(int mode);
  void use_identities_for(SSL* connection) const;

  Owned<SSL_CTX, SSL_CTX_free> native_;
  PeerVerifier verifier_;
  std::vector<Identity> identities_;
  std::string sni_;
  std::string alpn_;
  bool sends_host_name_ = false;
  bool must_match_sni_ = false;
};

/// One protocol's name in ALPN's wire form.
std::string alpn_entry(std::string_view protocol);

}  // namespace mortise::net
