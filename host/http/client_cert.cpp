#include "http/client_cert.hpp"

#include <Poco/String.h>

#include "http/query.hpp"
#include "io/text.hpp"

namespace mortise::http {
namespace {

std::string quoted(const std::string& text) {
  // A subject comes with its own quotes escaped.
  return io::concat('"', Poco::replace(Poco::replace(text, "\\\"", "\""), "\"", "\\\""), '"');
}

/// A name in a certificate must not be able to add a field or an element.
std::string quoted_if_need_be(const std::string& text) {
  return text.find_first_of(",;=\"") == std::string::npos
             ? text
             : quoted(Poco::replace(text, "\\", "%5C"));
}

}  // namespace

ClientCertPolicy::ClientCertPolicy(const config::Node& manager)
    : mode_(static_cast<Mode>(manager["forward_client_cert_details"].integer())),
      subject_(manager["set_current_client_cert_details"]["subject"].boolean()),
      cert_(manager["set_current_client_cert_details"]["cert"].boolean()),
      chain_(manager["set_current_client_cert_details"]["chain"].boolean()),
      dns_(manager["set_current_client_cert_details"]["dns"].boolean()),
      uri_(manager["set_current_client_cert_details"]["uri"].boolean()) {}

std::string ClientCertPolicy::describe(const net::TlsFacts& tls) const {
  std::vector<std::string> fields;
  auto add_names = [&](std::string_view field, const X509& certificate, std::string_view type) {
    for (const std::string& name : net::names_of(certificate, type))
      fields.push_back(io::concat(field, '=', quoted_if_need_be(name)));
  };
  const X509& peer = *tls.peer.front();
  if (tls.own) add_names("By", *tls.own, "URI");
  fields.push_back("Hash=" + net::fingerprint_of(peer));
  if (cert_) fields.push_back("Cert=" + quoted(percent_encode(net::pem_of(peer))));
  if (chain_) {
    std::string pem;
    for (const net::Certificate& link : tls.peer) pem += net::pem_of(*link);
    fields.push_back("Chain=" + quoted(percent_encode(pem)));
  }
  if (subject_) fields.push_back("Subject=" + quoted(net::subject_of(peer)));
  if (uri_) add_names("URI", peer, "URI");
  if (dns_) add_names("DNS", peer, "DNS");
  return io::printable(io::join(fields, ";"));
}

void ClientCertPolicy::apply(Headers request, const net::ConnectionInfo& connection) const {
  if (mode_ == Mode::always_forward_only) return;
  const bool is_mutual = mode_ != Mode::sanitize && connection.verified_peer() != nullptr;
  if (!is_mutual || mode_ == Mode::sanitize_set) request.remove(MT_TOKEN_X_FORWARDED_CLIENT_CERT);
  if (is_mutual && mode_ != Mode::forward_only)
    append_to_list(request, MT_TOKEN_X_FORWARDED_CLIENT_CERT, describe(*connection.tls));
}

}  // namespace mortise::http
