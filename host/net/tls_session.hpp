#pragma once

#include <memory>
#include <string>

#include "io/buffer.hpp"
#include "net/tls_context.hpp"

namespace mortise::net {

/// TLS on one connection. OpenSSL reads and writes buffers, through a BIO of ours, and never the
/// socket.
class TlsSession {
 public:
  enum class Status { open, ended, failed };

  /// A server.
  explicit TlsSession(std::shared_ptr<const TlsContext> context);

  /// A client. `protocol` is offered unless the context lists its own.
  TlsSession(std::shared_ptr<const TlsContext> context, std::string_view protocol,
             std::string_view endpoint_name);

  /// Where records for the peer go. Set it before anything else is called.
  void write_to(io::Buffer& wire) { wire_ = &wire; }

  /// Records from the peer, and plain text for it.
  io::Buffer received;
  io::Buffer unsent;

  /// Advances the handshake, and decrypts `received` into `plain`.
  Status read(io::Buffer& plain);

  /// Encrypts `unsent`, once the handshake is over. Returns false if that fails.
  bool write();

  void send_close_notify();

  bool established() const { return established_; }
  const std::string& failure() const { return failure_; }

  std::string_view protocol() const;
  std::string_view server_name() const;

  /// The peer's certificate if it passed verification, or null.
  const X509* verified_peer() const;

  /// OpenSSL's callback for a peer's certificate chain.
  static int verify(X509_STORE_CTX* chain, void* unused);

 private:
  static const BIO_METHOD* bio_method();
  Status status_after(int result);

  std::shared_ptr<const TlsContext> context_;
  Owned<SSL, SSL_free> native_;
  io::Buffer* wire_ = nullptr;
  std::string endpoint_name_;
  std::string failure_;
  bool established_ = false;
};

}  // namespace mortise::net
