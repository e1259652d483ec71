#pragma once

#include <string>
#include <vector>

#include "config/string_matcher.hpp"
#include "net/certificate.hpp"

namespace mortise::net {

enum class TlsRole {
  server,
  /// A client that verifies its server unless told not to.
  client,
  /// A client that, like Envoy, verifies only what its config asks for.
  client_with_envoy_defaults
};

/// Whether one of the certificate's names covers a host name or IP address.
bool is_for(const X509& certificate, std::string_view host);

/// The rules for a peer's certificate, from a CertificateValidationContext or its absence.
class PeerVerifier {
 public:
  PeerVerifier(const config::Node& context, TlsRole role);

  /// Whether the config says anything about peers' certificates.
  bool wants_certificate() const { return roots_ != nullptr || accept_untrusted_; }
  bool accepts_untrusted() const { return accept_untrusted_ || roots_ == nullptr; }

  /// Null if no chain is trusted.
  X509_STORE* roots() const { return roots_.get(); }
  const std::vector<Certificate>& authorities() const { return authorities_; }

  /// What is wrong with the chain, or nothing. A client passes the names that it dialled.
  std::string find_fault(X509_STORE_CTX& chain, std::string_view sni,
                         std::string_view endpoint_name) const;

 private:
  struct NameMatcher {
    bool matches(const AltName& name) const;

    std::string type;  ///< Empty for any.
    config::StringMatcher value;
  };

  std::string find_name_fault(const X509& leaf, std::string_view sni,
                              std::string_view endpoint_name) const;

  TlsRole role_;
  bool accept_untrusted_;
  bool allow_expired_;
  std::vector<Certificate> authorities_;  ///< Empty when the system's roots are used.
  Owned<X509_STORE, X509_STORE_free> roots_;
  std::vector<NameMatcher> matchers_;
};

}  // namespace mortise::net
