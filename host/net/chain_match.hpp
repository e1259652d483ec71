#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <mortise/abi/listener_filter.h>

#include "net/connection_info.hpp"

namespace mortise::net {

/// An envoy.config.listener.v3.FilterChainMatch.
class ChainMatch {
 public:
  explicit ChainMatch(const config::Node& match);

  /// The index of the best match, if any. As in Envoy, each criterion in turn keeps only the most
  /// specific matches, and there is no going back.
  static std::optional<size_t> choose(std::span<const ChainMatch> matches,
                                      const ConnectionInfo& connection,
                                      const mt_connection_facts& facts);

 private:
  struct Subject {
    const ConnectionInfo& connection;
    const mt_connection_facts& facts;
    std::string server_name;  ///< In lower case.
  };

  // Each is -1 for a mismatch, 0 if the criterion is unset, and higher the more specific it is.
  int rate_destination_port(const Subject& subject) const;
  int rate_destination(const Subject& subject) const;
  int rate_server_name(const Subject& subject) const;
  int rate_transport(const Subject& subject) const;
  int rate_application_protocol(const Subject& subject) const;
  int rate_source(const Subject& subject) const;

  int64_t destination_port_;
  std::vector<Cidr> destinations_;
  std::vector<std::string> server_names_;
  std::string transport_protocol_;
  std::vector<std::string> application_protocols_;
  std::vector<Cidr> sources_;
};

}  // namespace mortise::net
