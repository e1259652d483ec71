// X.509 certificates and keys, as OpenSSL holds them.
#pragma once

#include <openssl/x509.h>

#include <memory>
#include <string>
#include <vector>

#include "config/node.hpp"

namespace mortise::net {

template <auto Free>
struct FreeWith {
  template <typename T>
  void operator()(T* object) const {
    Free(object);
  }
};

template <typename T, auto Free>
using Owned = std::unique_ptr<T, FreeWith<Free>>;

using Certificate = Owned<X509, X509_free>;

/// Takes the oldest reason from this thread's queue of OpenSSL errors, and empties the queue.
std::string take_openssl_error();

/// The certificates in a DataSource of PEM text: at least one. Throws config::Error.
std::vector<Certificate> read_certificates(const config::Node& source);

/// A subject alternative name.
struct AltName {
  std::string_view type;  ///< As SubjectAltNameMatcher spells it: DNS, URI, EMAIL or IP_ADDRESS.
  std::string value;
};

std::vector<AltName> alt_names(const X509& certificate);

/// The subject in RFC 2253's form.
std::string subject_of(const X509& certificate);
std::string issuer_of(const X509& certificate);
/// SHA-256, in hexadecimal.
std::string fingerprint_of(const X509& certificate);
std::string serial_of(const X509& certificate);
std::string pem_of(const X509& certificate);
/// The values of the alternative names of one type.
std::vector<std::string> names_of(const X509& certificate, std::string_view type);

/// Whether a certificate's DNS name, which may start with "*.", covers `name`.
bool covers(std::string_view certificate_name, std::string_view name);

/// A certificate chain with its key: an envoy.extensions.transport_sockets.tls.v3.TlsCertificate.
class Identity {
 public:
  explicit Identity(const config::Node& certificate);

  X509* leaf() const { return leaf_.get(); }
  EVP_PKEY* key() const { return key_.get(); }
  STACK_OF(X509) * intermediates() const { return intermediates_.get(); }

  /// The DNS names or, if it has none, the common name. In lower case.
  const std::vector<std::string>& names() const { return names_; }

 private:
  static void free_chain(STACK_OF(X509) * chain);

  Certificate leaf_;
  Owned<EVP_PKEY, EVP_PKEY_free> key_;
  Owned<STACK_OF(X509), free_chain> intermediates_;
  std::vector<std::string> names_;
};

}  // namespace mortise::net
