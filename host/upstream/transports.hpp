#pragma once

#include "config/metadata.hpp"
#include "net/tls_context.hpp"

namespace mortise::upstream {

/// A cluster's `transport_socket` and `transport_socket_matches`. Each gives null for plain text.
class Transports {
 public:
  using Tls = std::shared_ptr<const net::TlsContext>;

  /// What is unchanged from `earlier`, which may be null, is shared with it, and so keeps its
  /// pools.
  Transports(const config::Node& cluster, net::TlsRole role, const Transports* earlier);

  const Tls& for_endpoint(const config::Metadata* own, const config::Metadata* of_locality) const;
  const Tls& for_criteria(const config::Fields& criteria) const;
  const Tls& fallback() const { return choices_.back()->tls; }

 private:
  struct Choice {
    config::Fields wanted;
    std::string signature;
    Tls tls;
  };

  void add(const config::Node& wanted, const config::Node& socket, net::TlsRole role,
           const Transports* earlier);
  const Choice* find(const config::Fields& criteria) const;

  std::vector<std::unique_ptr<Choice>> choices_;  ///< The cluster's own is last.
};

}  // namespace mortise::upstream
