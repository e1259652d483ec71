#pragma once

#include "config/subscription.hpp"
#include "io/file_watch.hpp"
#include "net/tls_context.hpp"

namespace mortise::net {

/// An envoy.config.core.v3.TransportSocket, on the main thread: it makes a new context whenever one
/// of its secrets changes. Its config must outlive it.
class TlsSource {
 public:
  /// `on_change` hears that `context` or `is_warm` may have changed. Throws config::Error.
  TlsSource(const config::Node& transport_socket, TlsRole role, std::function<void()> on_change);

  /// Uses an earlier source's context for as long as this one's would be the same. Pools and
  /// session tickets then stay valid.
  void inherit(const TlsSource& earlier);
  /// Asks for the secrets.
  void start();

  bool is_warm() const;
  void add_awaited(std::vector<config::Awaited>& list) const;
  /// Null for plain text. While a secret is missing, it fails every handshake.
  const std::shared_ptr<const TlsContext>& context() const { return current_.context; }
  /// The config as JSON, for comparing.
  const std::string& signature() const { return signature_; }

 private:
  struct Secret {
    std::string name;
    std::string_view field;    ///< The kind that is wanted: a field of the Secret message.
    config::SourcePtr source;  ///< Null for one of the bootstrap's.
    config::ResourcePtr resource;
    config::Node node;  ///< Absent until it has come.
    std::unique_ptr<config::Subscription> subscription;
  };

  struct Version {
    std::string digest;  ///< Of all that went into it.
    std::shared_ptr<const TlsContext> context;
  };

  void add_secret(const config::Node& reference, std::string_view field);
  void on_secret(Secret& secret, const config::ResourcePtr& resource);
  void on_files_changed();
  void build();

  config::Node config_;
  TlsRole role_;
  std::function<void()> on_change_;
  std::string signature_;
  std::vector<Secret> secrets_;
  Version current_;
  Version inherited_;
  std::vector<std::string> files_;
  std::unique_ptr<io::FileWatch> file_watch_;
};

}  // namespace mortise::net
