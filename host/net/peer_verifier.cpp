#include "net/peer_verifier.hpp"

#include <algorithm>

#include "io/text.hpp"
#include "net/address.hpp"

namespace mortise::net {
namespace {

constexpr std::string_view kWaysOut =
    "; to skip this check, set trust_chain_verification: ACCEPT_UNTRUSTED on the cluster, or run "
    "with --upstream-tls-defaults envoy";

/// A new reference to the one store of the system's roots, which is slow to load.
X509_STORE* system_roots() {
  static const Owned<X509_STORE, X509_STORE_free> store = [] {
    Owned<X509_STORE, X509_STORE_free> roots(X509_STORE_new());
    X509_STORE_set_default_paths(roots.get());
    return roots;
  }();
  X509_STORE_up_ref(store.get());
  return store.get();
}

bool is_spiffe(const AltName& name) {
  return name.type == "URI" && name.value.starts_with("spiffe://");
}

}  // namespace

bool is_for(const X509& certificate, std::string_view host) {
  const std::optional<Ip> ip = Ip::parse(host);
  return std::ranges::any_of(
      names_of(certificate, ip ? "IP_ADDRESS" : "DNS"),
      [&](const auto& name) { return ip ? name == ip->text() : covers(name, host); });
}

PeerVerifier::PeerVerifier(const config::Node& context, TlsRole role)
    : role_(role),
      accept_untrusted_(context["trust_chain_verification"].string() == "ACCEPT_UNTRUSTED"),
      allow_expired_(context["allow_expired_certificate"].boolean()) {
  if (const config::Node trusted = context["trusted_ca"]) {
    authorities_ = read_certificates(trusted);
    roots_.reset(X509_STORE_new());
    for (const Certificate& authority : authorities_) X509_STORE_add_cert(roots(), authority.get());
  } else if (role == TlsRole::client && !accept_untrusted_) {
    roots_.reset(system_roots());
  }

  for (const config::Node& typed : context["match_typed_subject_alt_names"].items()) {
    const config::Node type = typed["san_type"];
    if (type.string() == "OTHER_NAME") type.fail("OTHER_NAME is not supported");
    matchers_.push_back({type.string(), config::StringMatcher(typed["matcher"])});
  }
  const config::Node untyped = context["match_subject_alt_names"];
  if (matchers_.empty()) {
    for (const config::Node& any : untyped.items())
      matchers_.push_back({"", config::StringMatcher(any)});
  }
  untyped.accept();  // Envoy ignores it beside the typed form.
  if (!matchers_.empty() && !roots_) context.fail("matching names needs a trusted_ca");
}

bool PeerVerifier::NameMatcher::matches(const AltName& name) const {
  if (!type.empty() && type != name.type) return false;
  if (name.type == "DNS" && value.kind() == config::StringMatcher::Kind::exact) {
    return covers(name.value, value.pattern());
  }
  return value.matches(name.value);
}

std::string PeerVerifier::find_fault(X509_STORE_CTX& chain, std::string_view sni,
                                     std::string_view endpoint_name) const {
  if (!roots_) return "no authority is trusted";
  // As in Envoy, an intermediate in trusted_ca is enough.
  X509_STORE_CTX_set_flags(&chain, X509_V_FLAG_PARTIAL_CHAIN);
  if (allow_expired_) X509_STORE_CTX_set_flags(&chain, X509_V_FLAG_NO_CHECK_TIME);
  if (X509_verify_cert(&chain) != 1) {
    return io::concat("its certificate is not trusted: ",
                      X509_verify_cert_error_string(X509_STORE_CTX_get_error(&chain)),
                      authorities_.empty() ? kWaysOut : "");
  }
  return find_name_fault(*X509_STORE_CTX_get0_cert(&chain), sni, endpoint_name);
}

std::string PeerVerifier::find_name_fault(const X509& leaf, std::string_view sni,
                                          std::string_view endpoint_name) const {
  const std::vector<AltName> names = alt_names(leaf);
  if (!matchers_.empty()) {
    for (const NameMatcher& matcher : matchers_) {
      if (std::ranges::any_of(names, [&](const AltName& name) { return matcher.matches(name); })) {
        return "";
      }
    }
    return "none of its certificate's names is matched by the validation context";
  }
  if (role_ != TlsRole::client) return "";

  const bool own_authority = !authorities_.empty();
  if (own_authority && sni.empty()) return "";
  if (own_authority && !names.empty() && std::ranges::all_of(names, is_spiffe)) return "";
  const std::string_view host = sni.empty() ? endpoint_name : sni;
  if (is_for(leaf, host)) return "";
  return io::concat("its certificate is not for ", io::quote(host), kWaysOut);
}

}  // namespace mortise::net
