#pragma once

#include "config/metadata.hpp"
#include "net/tls_source.hpp"

namespace mortise::upstream {

/// A cluster's `transport_socket` and `transport_socket_matches`. Each gives null for plain text.
class Transports {
 public:
  using Tls = std::shared_ptr<const net::TlsContext>;

  /// What is unchanged from `earlier`, which may be null, is shared with it, and so keeps its
  /// pools. `on_change` hears of new secrets.
  Transports(const config::Node& cluster, net::TlsRole role, const Transports* earlier,
             const std::function<void()>& on_change);

  /// Asks for the secrets.
  void start();
  bool is_warm() const;
  void add_awaited(std::vector<config::Awaited>& list) const;

  const Tls& for_endpoint(const config::Metadata* own, const config::Metadata* of_locality) const;
  const Tls& for_criteria(const config::Fields& criteria) const;
  const Tls& fallback() const { return choices_.back()->tls.context(); }

 private:
  struct Choice {
    Choice(const config::Node& match, const config::Node& socket, net::TlsRole role,
           const std::function<void()>& on_change)
        : tls(socket, role, on_change) {
      wanted.merge(match);
    }

    config::Fields wanted;
    net::TlsSource tls;
  };

  const Choice* find(const config::Fields& criteria) const;

  std::vector<std::unique_ptr<Choice>> choices_;  ///< The cluster's own is last.
};

}  // namespace mortise::upstream
