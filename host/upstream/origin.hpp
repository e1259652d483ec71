#pragma once

#include "net/connection_info.hpp"
#include "upstream/pool.hpp"

namespace mortise::upstream {

/// What became of a request upstream, in the attempt that counts. Times are on the loop's clock, in
/// microseconds, and 0 for what has not happened.
struct UpstreamRecord {
  std::string_view cluster;
  io::LocalRef<Pool> pool;                       ///< Null if no endpoint was picked.
  io::LocalRef<net::ConnectionInfo> connection;  ///< Null if none was reached.
  mt_protocol protocol = MT_HTTP11;
  uint32_t attempts = 0;
  std::string_view transport_failure;
  uint64_t started_us = 0;
  uint64_t sent_us = 0;
  uint64_t response_began_us = 0;
  uint64_t response_ended_us = 0;
  /// On the wire, over all attempts.
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;
};

/// How the client and its route want their attempts made.
struct Steering {
  mt_protocol downstream = MT_HTTP11;
  std::optional<uint64_t> hash;
  mt_metadata_fields criteria{};
  std::string_view original_destination;
  std::array<const RouteStats*, 2> stats{};  ///< More places to count the attempt; or null.
  bool internal = false;
  bool high_priority = false;
  bool as_bytes = false;
  bool rewrites_host = false;
};

/// A client's request or connection, as its attempts see it. It is its scope's `subject`.
class Origin : public plugin::Scope::Context {
 public:
  virtual UpstreamRecord& upstream_record() = 0;
  virtual Steering steering() = 0;
  /// Replaces the request's authority with an endpoint's name.
  virtual void rewrite_host(mt_headers& /*request*/, std::string_view /*hostname*/) {}

  /// An attempt is about to be sent. The result is passed to `end_attempt`, unless it is null.
  virtual void* begin_attempt(mt_headers& /*request*/) { return nullptr; }
  /// `status` is 0 if there was no response.
  virtual void end_attempt(void* /*begun*/, const Pool& /*pool*/, unsigned /*status*/) {}
};

/// The `heritage` of an owner whose requests all go to one endpoint, as a probe's do.
class FixedTarget : public plugin::Scope::Context {
 public:
  /// Null if the target has gone.
  virtual Pool* pool(mt_upstream_protocol protocol) = 0;
};

}  // namespace mortise::upstream
