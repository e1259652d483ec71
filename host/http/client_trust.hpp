#pragma once

#include <vector>

#include <mortise/headers.hpp>

#include "http/observe/stream_info.hpp"

namespace mortise::http {

/// Decides who a request's client is and whether it is internal, and makes the x-forwarded-* and
/// x-envoy-* headers say so.
class ClientTrust {
 public:
  /// From an HttpConnectionManager.
  explicit ClientTrust(const config::Node& manager);

  /// Sets the client in `info`. Returns true if this proxy is the first to see an outsider's
  /// request.
  bool apply(StreamInfo& info) const;

 private:
  bool is_internal(const net::Ip& ip) const;
  bool may_name_client(const net::ConnectionInfo& connection) const;

  bool use_remote_address_;
  bool skip_append_;
  bool appends_port_;
  uint32_t trusted_hops_;
  std::vector<net::Cidr> internal_ranges_;
};

}  // namespace mortise::http
