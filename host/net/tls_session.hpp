#pragma once

#include <memory>
#include <string>

#include "io/buffer.hpp"
#include "net/connection_info.hpp"
#include "net/tls_context.hpp"

namespace mortise::net {

/// TLS on one connection. OpenSSL reads and writes buffers, through a BIO of ours, and never the
/// socket.
class TlsSession {
 public:
  enum class Status { open, ended, failed };

  /// A server.
  explicit TlsSession(std::shared_ptr<const TlsContext> context);

  /// Whom a client is calling.
  struct Target {
    std::string alpn;  ///< In wire form. It is offered unless the context lists its own.
    std::string sni;
    std::string endpoint_name;
    bool must_match_sni = false;  ///< Whatever else the validation context says.
    bool overrides_alpn = false;
  };

  /// A client.
  TlsSession(std::shared_ptr<const TlsContext> context, Target target);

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

  /// Once the handshake is over.
  std::unique_ptr<TlsFacts> facts() const;

  /// OpenSSL's callback for a peer's certificate chain.
  static int verify(X509_STORE_CTX* chain, void* unused);

 private:
  static const BIO_METHOD* bio_method();
  Status status_after(int result);

  std::shared_ptr<const TlsContext> context_;
  Owned<SSL, SSL_free> native_;
  io::Buffer* wire_ = nullptr;
  std::unique_ptr<Target> target_;  ///< Null for a server.
  std::string failure_;
  bool established_ = false;
};

}  // namespace mortise::net
