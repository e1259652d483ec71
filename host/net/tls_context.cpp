#include "net/tls_context.hpp"

#include <openssl/err.h>

#include <algorithm>
#include <array>
#include <map>

#include <mortise/text.hpp>

#include "io/text.hpp"
#include "net/tls_session.hpp"

namespace mortise::net {
namespace {

constexpr const char* kDefaultCiphers = "ECDHE+AES128+AESGCM:ECDHE+CHACHA20:ECDHE+AESGCM";

int read_version(const config::Node& version, int fallback) {
  static const std::map<std::string, int> versions{{"TLSv1_0", TLS1_VERSION},
                                                   {"TLSv1_1", TLS1_1_VERSION},
                                                   {"TLSv1_2", TLS1_2_VERSION},
                                                   {"TLSv1_3", TLS1_3_VERSION}};
  return version ? versions.at(version.string()) : fallback;
}

/// Envoy's lists may hold "[a|b]" for a tie, which OpenSSL takes as a and then b.
std::string openssl_list(const config::Node& list) {
  std::string text = io::join(list.strings(), ":");
  std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
  std::ranges::replace(text, '|', ':');
  return text;
}

int select_protocol(SSL* /*connection*/, const unsigned char** chosen, unsigned char* chosen_size,
                    const unsigned char* offered, unsigned offered_size, void* context) {
  const std::string& ours = static_cast<const TlsContext*>(context)->alpn();
  const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size,
                                            reinterpret_cast<const unsigned char*>(ours.data()),
                                            ours.size(), offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

std::string alpn_entry(std::string_view protocol) {
  return io::concat(static_cast<char>(protocol.size()), protocol);
}

TlsContext::TlsContext(const config::Node& context, const Secrets& secrets, TlsRole role)
    : native_(SSL_CTX_new(TLS_method())), verifier_(secrets.validation, role) {
  const config::Node common = context["common_tls_context"];
  SSL_CTX_set_mode(native(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_options(native(), SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_session_cache_mode(native(), SSL_SESS_CACHE_OFF);
  read_parameters(common["tls_params"]);

  // Envoy also takes several protocols in one string, with commas.
  for (const config::Node& item : common["alpn_protocols"].items()) {
    const std::string text = item.string();
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view protocol = take_until(rest, ',');
      if (protocol.empty() || protocol.size() > UINT8_MAX) item.fail("must have 1 to 255 bytes");
      alpn_ += alpn_entry(protocol);
    }
  }

  for (const config::Node& certificate : secrets.certificates) {
    if (role != TlsRole::server && !identities_.empty()) certificate.fail("a client has only one");
    const Identity& identity = identities_.emplace_back(certificate);
    // This also refuses a key that is too weak. With several, use_identities_for has the last word.
    if (SSL_CTX_use_cert_and_key(native(), identity.leaf(), identity.key(),
                                 identity.intermediates(), 1) != 1) {
      certificate.fail("cannot be used: " + take_openssl_error());
    }
  }

  if (role == TlsRole::server) {
    set_up_server(context, secrets.is_complete);
  } else {
    sni_ = context["sni"].string();
    sends_host_name_ = context["auto_host_sni"].boolean();
    must_match_sni_ = context["auto_sni_san_validation"].boolean();
    if (!verifier_.accepts_untrusted()) set_up_verification(SSL_VERIFY_PEER);
  }
  if (!secrets.is_complete) {
    SSL_CTX_set_verify(native(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    SSL_CTX_set_cert_verify_callback(native(), [](X509_STORE_CTX*, void*) { return 0; }, nullptr);
  }
}

void TlsContext::read_parameters(const config::Node& parameters) {
  const int oldest = read_version(parameters["tls_minimum_protocol_version"], TLS1_2_VERSION);
  const int newest = read_version(parameters["tls_maximum_protocol_version"], TLS1_3_VERSION);
  if (oldest > newest) parameters.fail("the minimum TLS version is above the maximum");
  SSL_CTX_set_min_proto_version(native(), oldest);
  SSL_CTX_set_max_proto_version(native(), newest);
  // OpenSSL speaks the versions before 1.2 only at its lowest level.
  if (oldest < TLS1_2_VERSION) SSL_CTX_set_security_level(native(), 0);

  SSL_CTX_set_ciphersuites(
      native(), "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
  const config::Node ciphers = parameters["cipher_suites"];
  // OpenSSL skips the names that it does not know, so each is tried alone.
  const std::string list = ciphers ? openssl_list(ciphers) : kDefaultCiphers;
  for (std::string_view rest = list; !rest.empty();) {
    const std::string name(take_until(rest, ':'));
    if (name.find_first_of("!-+@") != 0 && SSL_CTX_set_cipher_list(native(), name.c_str()) != 1) {
      ciphers.fail(io::quote(name) + " is not a known cipher suite of TLS 1.2 or older");
    }
  }
  SSL_CTX_set_cipher_list(native(), list.c_str());

  const config::Node curves = parameters["ecdh_curves"];
  if (curves && SSL_CTX_set1_groups_list(native(), openssl_list(curves).c_str()) != 1) {
    curves.fail("holds a curve that OpenSSL does not know");
  }
}

void TlsContext::set_up_server(const config::Node& context, bool is_complete) {
  if (identities_.empty() && is_complete)
    context["common_tls_context"]["tls_certificates"].fail("is required");
  if (identities_.size() > 1) {
    auto choose = [](SSL* connection, void* self) {
      static_cast<const TlsContext*>(self)->use_identities_for(connection);
      // Offering a second key of one kind leaves an error, which would fail the next read.
      ERR_clear_error();
      return 1;
    };
    SSL_CTX_set_cert_cb(native(), choose, this);
  }
  if (!alpn_.empty()) SSL_CTX_set_alpn_select_cb(native(), select_protocol, this);

  // Each context has ticket keys of its own, so no session resumes under another's rules.
  constexpr std::array<unsigned char, 1> kSessionContext{1};
  SSL_CTX_set_session_id_context(native(), kSessionContext.data(), kSessionContext.size());
  const bool has_tickets = !context["disable_stateless_session_resumption"].boolean();
  SSL_CTX_set_num_tickets(native(), has_tickets ? 1 : 0);
  if (!has_tickets) SSL_CTX_set_options(native(), SSL_OP_NO_TICKET);
  context["disable_stateful_session_resumption"];  // No session is ever cached.

  const config::Node required = context["require_client_certificate"];
  if (required.boolean() && !verifier_.wants_certificate() && is_complete) {
    required.fail("needs a validation_context with a trusted_ca, or any certificate would pass");
  }
  if (!verifier_.wants_certificate()) return;
  set_up_verification(SSL_VERIFY_PEER | (required.boolean() ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0));
  for (const Certificate& authority : verifier_.authorities()) {
    SSL_CTX_add_client_CA(native(), authority.get());
  }
}

void TlsContext::set_up_verification(int mode) {
  SSL_CTX_set_verify(native(), mode, nullptr);
  if (verifier_.roots()) SSL_CTX_set1_verify_cert_store(native(), verifier_.roots());
  SSL_CTX_set_cert_verify_callback(native(), TlsSession::verify, nullptr);
}

// The identities that name the server exactly, or else by wildcard, or else the first. OpenSSL
// keeps the first of each kind of key, and picks the kind that the client can use.
void TlsContext::use_identities_for(SSL* connection) const {
  const char* requested = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
  const std::string name = io::to_lower(requested ? requested : "");
  SSL_certs_clear(connection);
  auto use_those = [&](const auto& suits) {
    bool found = false;
    for (const Identity& identity : identities_) {
      if (!std::ranges::any_of(identity.names(), suits)) continue;
      SSL_use_cert_and_key(connection, identity.leaf(), identity.key(), identity.intermediates(),
                           0);
      found = true;
    }
    return found;
  };
  if (use_those([&](const std::string& own) { return own == name; })) return;
  if (use_those([&](const std::string& own) { return covers(own, name); })) return;
  const Identity& first = identities_.front();
  SSL_use_cert_and_key(connection, first.leaf(), first.key(), first.intermediates(), 0);
  use_those([&](const std::string& own) { return std::ranges::count(first.names(), own) != 0; });
}

}  // namespace mortise::net
