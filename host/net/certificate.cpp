#include "net/certificate.hpp"

#include <Poco/DigestEngine.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <cstring>

#include <mortise/abi/headers.h>
#include <mortise/text.hpp>

#include "io/text.hpp"
#include "net/address.hpp"

namespace mortise::net {
namespace {

using Bio = Owned<BIO, BIO_free>;

Bio reader(std::string_view text) {
  return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::string text_of(const ASN1_STRING* string) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(string)),
          static_cast<size_t>(ASN1_STRING_length(string))};
}

template <typename Print>
std::string printed(const Print& print) {
  const Bio output(BIO_new(BIO_s_mem()));
  print(output.get());
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(output.get(), &text);
  return std::string(std::string_view(text, size));
}

std::string name_text(const X509_NAME* name) {
  return printed([&](BIO* output) { X509_NAME_print_ex(output, name, 0, XN_FLAG_RFC2253); });
}

template <typename Raw>
std::string ip_text(const std::string& bytes) {
  Raw raw{};
  std::memcpy(&raw, bytes.data(), sizeof(raw));
  return Ip(raw).text();
}

}  // namespace

std::string take_openssl_error() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason ? reason : "unknown error";
}

std::vector<Certificate> read_certificates(const config::Node& source) {
  const std::string pem = config::read_data_source(source);
  const Bio input = reader(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509_AUX(input.get(), nullptr, nullptr, nullptr)) {
    certificates.emplace_back(next);
  }
  const bool reached_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  const std::string reason = take_openssl_error();
  if (!reached_end) source.fail("cannot read a certificate: " + reason);
  if (certificates.empty()) source.fail("holds no certificate in PEM form");
  return certificates;
}

std::vector<AltName> alt_names(const X509& certificate) {
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> all(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<AltName> names;
  for (int i = 0; i < sk_GENERAL_NAME_num(all.get()); ++i) {
    const GENERAL_NAME& name = *sk_GENERAL_NAME_value(all.get(), i);
    if (name.type == GEN_DNS) names.push_back({"DNS", text_of(name.d.dNSName)});
    if (name.type == GEN_URI) names.push_back({"URI", text_of(name.d.uniformResourceIdentifier)});
    if (name.type == GEN_EMAIL) names.push_back({"EMAIL", text_of(name.d.rfc822Name)});
    if (name.type != GEN_IPADD) continue;
    const std::string bytes = text_of(name.d.iPAddress);
    if (bytes.size() == sizeof(in_addr)) names.push_back({"IP_ADDRESS", ip_text<in_addr>(bytes)});
    if (bytes.size() == sizeof(in6_addr)) names.push_back({"IP_ADDRESS", ip_text<in6_addr>(bytes)});
  }
  return names;
}

std::string subject_of(const X509& certificate) {
  return name_text(X509_get_subject_name(&certificate));
}

std::string issuer_of(const X509& certificate) {
  return name_text(X509_get_issuer_name(&certificate));
}

std::string fingerprint_of(const X509& certificate) {
  Poco::DigestEngine::Digest digest(SHA256_DIGEST_LENGTH);
  X509_digest(&certificate, EVP_sha256(), digest.data(), nullptr);
  return Poco::DigestEngine::digestToHex(digest);
}

std::string serial_of(const X509& certificate) {
  return io::to_lower(printed(
      [&](BIO* output) { i2a_ASN1_INTEGER(output, X509_get0_serialNumber(&certificate)); }));
}

std::string pem_of(const X509& certificate) {
  return printed([&](BIO* output) { PEM_write_bio_X509(output, &certificate); });
}

std::vector<std::string> names_of(const X509& certificate, std::string_view type) {
  std::vector<std::string> values;
  for (AltName& name : alt_names(certificate)) {
    if (name.type == type) values.push_back(std::move(name.value));
  }
  return values;
}

bool covers(std::string_view certificate_name, std::string_view name) {
  if (certificate_name.starts_with("*.")) {
    certificate_name.remove_prefix(2);
    if (take_until(name, '.').empty()) return false;
  }
  return mt_equal_lower(str(name), str(io::to_lower(certificate_name)));
}

void Identity::free_chain(STACK_OF(X509) * chain) { sk_X509_pop_free(chain, X509_free); }

Identity::Identity(const config::Node& certificate) : intermediates_(sk_X509_new_null()) {
  for (Certificate& next : read_certificates(certificate["certificate_chain"])) {
    if (leaf_) {
      sk_X509_push(intermediates_.get(), next.release());
    } else {
      leaf_ = std::move(next);
    }
  }

  const config::Node key = certificate["private_key"];
  const std::string pem = config::read_data_source(key);
  std::string password = config::read_data_source(certificate["password"]);
  key_.reset(PEM_read_bio_PrivateKey(reader(pem).get(), nullptr, nullptr, password.data()));
  if (!key_) key.fail("cannot read a private key in PEM form: " + take_openssl_error());
  if (X509_check_private_key(leaf(), key_.get()) != 1)
    key.fail("does not belong to the certificate");

  for (const AltName& name : alt_names(*leaf_)) {
    if (name.type == "DNS") names_.push_back(io::to_lower(name.value));
  }
  std::array<char, 256> common_name{};
  if (names_.empty() && X509_NAME_get_text_by_NID(X509_get_subject_name(leaf()), NID_commonName,
                                                  common_name.data(), common_name.size()) > 0) {
    names_.push_back(io::to_lower(common_name.data()));
  }
}

}  // namespace mortise::net
