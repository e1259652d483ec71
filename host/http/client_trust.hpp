#pragma once

#include <optional>
#include <string>
#include <vector>

#include <mortise/headers.hpp>

#include "http/observe/stream_info.hpp"

namespace mortise::http {

/// One of a connection manager's `original_ip_detection_extensions`.
struct IpDetector {
  struct Finding {
    std::string_view text;
    std::optional<net::Ip> ip;  ///< None if detection failed.
    bool may_be_internal = false;
  };

  explicit IpDetector(const config::Node& extension);

  Finding detect(Headers request, const net::Address& peer) const;

  std::string header;  ///< Empty for x-forwarded-for.
  bool header_may_be_internal = false;
  unsigned refusal = 0;  ///< The status for a request in which it finds nothing; or 0.
  uint32_t trusted_hops = 0;
  std::vector<net::Cidr> trusted_ranges;
  bool appends_peer = false;
};

/// Decides who a request's client is and whether it is internal, and makes the x-forwarded-* and
/// x-envoy-* headers say so.
class ClientTrust {
 public:
  struct Verdict {
    bool at_edge = false;  ///< This proxy is the first to see an outsider's request.
    unsigned refusal = 0;  ///< The status to refuse the request with; or 0.
  };

  /// From an HttpConnectionManager.
  explicit ClientTrust(const config::Node& manager);

  /// Sets the client in `info`.
  Verdict apply(StreamInfo& info) const;

 private:
  bool is_internal(const net::Ip& ip) const;
  bool may_name_client(const net::ConnectionInfo& connection) const;
  /// Reads x-forwarded-for as the manager's own fields say, and appends to it.
  IpDetector::Finding find_client(Headers headers, const net::ConnectionInfo& connection) const;

  bool use_remote_address_;
  bool skip_append_;
  bool appends_port_;
  uint32_t trusted_hops_;
  std::vector<net::Cidr> internal_ranges_;
  std::vector<IpDetector> detectors_;
};

}  // namespace mortise::http
