// Finding a TLS ClientHello (RFC 8446, section 4.1.2) in a connection's first bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tls_inspector {

enum class Progress { complete, incomplete, not_tls };

/// Joins the records at the start of `bytes`. If they hold a whole ClientHello, `body` is set to
/// what follows its type and length.
Progress gather_client_hello(std::string_view bytes, std::string& body);

/// Views into the body.
struct ClientHello {
  std::string_view server_name;
  std::vector<std::string_view> application_protocols;
};

/// Nothing if the body is malformed.
std::optional<ClientHello> parse_client_hello(std::string_view body);

}  // namespace tls_inspector
