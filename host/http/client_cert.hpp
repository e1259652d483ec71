#pragma once

#include "config/node.hpp"
#include "mortise/headers.hpp"
#include "net/connection_info.hpp"

namespace mortise::http {

/// What becomes of x-forwarded-client-cert.
class ClientCertPolicy {
 public:
  /// From an HttpConnectionManager.
  explicit ClientCertPolicy(const config::Node& manager);

  void apply(Headers request, const net::ConnectionInfo& connection) const;

 private:
  /// As the schema numbers them.
  enum class Mode : uint8_t {
    sanitize,
    forward_only,
    append_forward,
    sanitize_set,
    always_forward_only
  };

  std::string describe(const net::TlsFacts& tls) const;

  Mode mode_;
  bool subject_;
  bool cert_;
  bool chain_;
  bool dns_;
  bool uri_;
};

}  // namespace mortise::http
