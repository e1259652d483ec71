// What workers know of a listener. All of it is immutable.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <mortise/abi/listener_filter.h>

#include "net/chain_match.hpp"
#include "net/network_filter.hpp"
#include "plugin/instance.hpp"
#include "stats/stats.hpp"

namespace mortise::net {

class TlsContext;

enum ListenerStat : uint8_t {
  downstream_cx_total,
  downstream_cx_active,
  downstream_cx_destroy,
  downstream_cx_length_ms,
  downstream_cx_overflow,
  downstream_cx_overload_reject,
  downstream_global_cx_overflow,
  downstream_pre_cx_timeout,
  downstream_cx_transport_socket_connect_timeout,
  no_filter_chain_match,
  ssl_handshake,
  ssl_connection_error,
};

struct FilterChain {
  std::shared_ptr<const TlsContext> tls;  ///< Null for plain text.
  io::Millis handshake_timeout;
  NetworkFilter::Serve serve;
};

struct ListenerConfig {
  /// Null if no chain matches.
  const FilterChain* choose_chain(const ConnectionInfo& connection,
                                  const mt_connection_facts& facts) const {
    if (const auto index = ChainMatch::choose(matches, connection, facts)) return &chains[*index];
    return default_chain ? &*default_chain : nullptr;
  }

  stats::Group stats;
  std::string limit_key;  ///< In the runtime, of the most connections that it may have.
  uint32_t buffer_limit;
  io::Millis inspection_timeout;
  bool continue_after_inspection_timeout;
  uint32_t accepts_per_turn;
  bool bypasses_overload;
  std::vector<ChainMatch> matches;  ///< One for each of `chains`.
  std::vector<FilterChain> chains;
  std::optional<FilterChain> default_chain;
};

struct ListenerFilters {
  std::vector<const plugin::Generation*> generations() const {
    std::vector<const plugin::Generation*> all;
    all.reserve(instances.size());
    for (const plugin::InstancePtr& instance : instances) all.push_back(&instance->generation());
    return all;
  }

  std::vector<plugin::InstancePtr> instances;
};

}  // namespace mortise::net
