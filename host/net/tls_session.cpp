#include "net/tls_session.hpp"

#include <openssl/err.h>

#include <array>

#include "io/text.hpp"

namespace mortise::net {
namespace {

constexpr size_t kRecordSize = SSL3_RT_MAX_PLAIN_LENGTH;

TlsSession& session_of(BIO* bio) { return *static_cast<TlsSession*>(BIO_get_data(bio)); }

}  // namespace

const BIO_METHOD* TlsSession::bio_method() {
  static const Owned<BIO_METHOD, BIO_meth_free> method = [] {
    Owned<BIO_METHOD, BIO_meth_free> table(
        BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "buffers"));
    BIO_meth_set_read_ex(table.get(), [](BIO* bio, char* data, size_t size, size_t* done) {
      io::Buffer& received = session_of(bio).received;
      *done = received.copy_out({data, size});
      received.drain(*done);
      BIO_clear_retry_flags(bio);
      if (*done == 0) BIO_set_retry_read(bio);
      return *done == 0 ? 0 : 1;
    });
    BIO_meth_set_write_ex(table.get(), [](BIO* bio, const char* data, size_t size, size_t* done) {
      session_of(bio).wire_->append({data, size});
      *done = size;
      return 1;
    });
    BIO_meth_set_ctrl(table.get(), [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return table;
  }();
  return method.get();
}

TlsSession::TlsSession(std::shared_ptr<const TlsContext> context)
    : context_(std::move(context)), native_(SSL_new(context_->native())) {
  BIO* bio = BIO_new(bio_method());
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(native_.get(), bio, bio);
  SSL_set_app_data(native_.get(), this);
  SSL_set_accept_state(native_.get());
}

TlsSession::TlsSession(std::shared_ptr<const TlsContext> context, Target target)
    : TlsSession(std::move(context)) {
  target_ = std::make_unique<Target>(std::move(target));
  SSL_set_connect_state(native_.get());
  // RFC 6066 allows only names there.
  if (!target_->sni.empty() && !Ip::parse(target_->sni))
    SSL_set_tlsext_host_name(native_.get(), target_->sni.c_str());
  const std::string& offer =
      context_->alpn().empty() || target_->overrides_alpn ? target_->alpn : context_->alpn();
  SSL_set_alpn_protos(native_.get(), reinterpret_cast<const unsigned char*>(offer.data()),
                      offer.size());
}

int TlsSession::verify(X509_STORE_CTX* chain, void* /*unused*/) {
  const auto* native =
      static_cast<SSL*>(X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx()));
  TlsSession& self = *static_cast<TlsSession*>(SSL_get_app_data(native));
  const PeerVerifier& verifier = self.context_->verifier();
  const Target called = self.target_ ? *self.target_ : Target();
  std::string fault = verifier.find_fault(*chain, called.sni, called.endpoint_name);
  if (fault.empty() && called.must_match_sni &&
      !is_for(*X509_STORE_CTX_get0_cert(chain), called.sni)) {
    fault = "its certificate is not for " + io::quote(called.sni);
  }
  ERR_clear_error();
  if (fault.empty()) return 1;
  // The session keeps this result, so it is still known after a resumption.
  if (X509_STORE_CTX_get_error(chain) == X509_V_OK) {
    X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
  }
  if (verifier.accepts_untrusted()) return 1;
  self.failure_ = std::move(fault);
  return 0;
}

// Every failure empties the error queue, so no call needs to clear it first.
TlsSession::Status TlsSession::status_after(int result) {
  const int error = SSL_get_error(native_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return Status::open;
  if (error == SSL_ERROR_ZERO_RETURN) return Status::ended;
  const std::string reason = take_openssl_error();
  failure_ = "TLS error: " + (failure_.empty() ? reason : failure_);
  return Status::failed;
}

TlsSession::Status TlsSession::read(io::Buffer& plain) {
  if (!established_) {
    if (const int result = SSL_do_handshake(native_.get()); result != 1)
      return status_after(result);
    established_ = true;
  }
  while (!received.empty()) {
    size_t size = 0;
    const int result = SSL_read_ex(native_.get(), plain.reserve(kRecordSize), kRecordSize, &size);
    plain.commit(size);
    if (result != 1) return status_after(result);
  }
  return Status::open;
}

bool TlsSession::write() {
  while (established_ && !unsent.empty()) {
    // Small pieces are gathered, so that they do not each pay for a record.
    std::array<char, kRecordSize> gathered;
    std::string_view record(unsent.slices->data, std::min(unsent.slices->size, kRecordSize));
    if (record.size() < kRecordSize && unsent.count > 1) {
      record = {gathered.data(), unsent.copy_out(gathered)};
    }
    const int result = SSL_write(native_.get(), record.data(), static_cast<int>(record.size()));
    if (result <= 0) return status_after(result) == Status::open;
    unsent.drain(record.size());
  }
  return true;
}

void TlsSession::send_close_notify() {
  if (SSL_get_shutdown(native_.get()) & SSL_SENT_SHUTDOWN) return;
  if (established_ && failure_.empty() && SSL_shutdown(native_.get()) < 0) ERR_clear_error();
}

std::string_view TlsSession::protocol() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(native_.get(), &name, &size);
  return {reinterpret_cast<const char*>(name), size};
}

std::string_view TlsSession::server_name() const {
  const char* name = SSL_get_servername(native_.get(), TLSEXT_NAMETYPE_host_name);
  return name ? name : "";
}

std::unique_ptr<TlsFacts> TlsSession::facts() const {
  auto share = [](X509* certificate) {
    if (certificate) X509_up_ref(certificate);
    return Certificate(certificate);
  };
  SSL* native = native_.get();
  auto facts = std::make_unique<TlsFacts>(TlsFacts{
      SSL_get_version(native), SSL_get_cipher_name(native), share(SSL_get_certificate(native))});
  X509* leaf = SSL_get0_peer_certificate(native);
  if (leaf == nullptr) return facts;

  facts->peer_verified = context_->verifier().roots() && SSL_get_verify_result(native) == X509_V_OK;
  facts->peer.push_back(share(leaf));
  const STACK_OF(X509)* chain = SSL_get_peer_cert_chain(native);
  for (int i = 0; i < sk_X509_num(chain); ++i) {
    // Only a client's copy of the chain has the leaf in it.
    if (sk_X509_value(chain, i) != leaf) facts->peer.push_back(share(sk_X509_value(chain, i)));
  }
  return facts;
}

}  // namespace mortise::net
