#pragma once

#include <string_view>

#include <mortise/abi/stream.h>

#include "io/arena.hpp"
#include "io/random.hpp"
#include "mortise/abi.h"
#include "upstream/origin.hpp"

namespace mortise::http {

/// Strings that filters leave for each other, in a stream's arena.
class Metadata {
 public:
  /// Null if it is not set.
  const std::string_view* find(std::string_view space, std::string_view key) const {
    for (const Entry* entry = first_; entry != nullptr; entry = entry->next) {
      if (entry->key == key && entry->space == space) return &entry->value;
    }
    return nullptr;
  }

  void set(io::Arena& arena, std::string_view space, std::string_view key, std::string_view value) {
    if (const std::string_view* existing = find(space, key)) {
      *const_cast<std::string_view*>(existing) = arena.copy(value);
    } else {
      first_ =
          arena.make<Entry>(Entry{arena.copy(space), arena.copy(key), arena.copy(value), first_});
    }
  }

 private:
  struct Entry {
    std::string_view space;
    std::string_view key;
    std::string_view value;
    Entry* next;
  };

  Entry* first_ = nullptr;
};

enum class LogType : uint8_t { end, start, periodic, tunnel_established, upstream_end };

/// Why a request is traced, or is not.
enum class TraceReason : uint8_t {
  not_traceable,
  health_check,
  random_sampling,
  service_forced,
  client_enabled
};

/// The record of one request, or of a connection that a network filter serves: an mt_record. Its
/// views last as long as it does. Times are on the loop's clock, and 0 for what has not happened.
struct StreamInfo {
  static StreamInfo& from(mt_record* record) { return *reinterpret_cast<StreamInfo*>(record); }
  static const StreamInfo& from(const mt_record* record) {
    return *reinterpret_cast<const StreamInfo*>(record);
  }
  const mt_record* handle() const { return reinterpret_cast<const mt_record*>(this); }

  void add_flag(mt_flag flag) { flags |= uint64_t{1} << (static_cast<unsigned>(flag) % 64); }
  /// Until it ended or, if it has not, until now.
  uint64_t duration_us() const {
    return (ended_us ? ended_us : io::Loop::current().now_us()) - started_us;
  }
  /// A random number that stays the same for the request.
  uint64_t dice() const {
    return dice_ != 0 ? dice_ : dice_ = io::random_bits() | uint64_t{1} << 63;
  }

  io::Arena* arena = nullptr;
  io::LocalRef<net::ConnectionInfo> connection;
  std::optional<mt_protocol> protocol;  ///< None for a connection.
  std::string_view client_ip;
  bool client_is_peer = true;  ///< Rather than an address from x-forwarded-for.
  bool internal = false;
  bool health_check = false;
  LogType log_type = LogType::end;
  TraceReason trace_reason = TraceReason::not_traceable;
  uint32_t restarts = 0;

  mt_headers* request = nullptr;
  mt_headers* response = nullptr;
  mt_headers* request_trailers = nullptr;
  mt_headers* response_trailers = nullptr;
  unsigned status = 0;
  uint64_t flags = 0;        ///< A bit for each mt_flag.
  std::string_view details;  ///< Why the response was what it was.
  std::string_view local_reply_body;

  uint64_t started_us = io::Loop::current().now_us();
  uint64_t request_ended_us = 0;
  uint64_t response_began_us = 0;
  uint64_t ended_us = 0;
  uint64_t body_received = 0;
  uint64_t body_sent = 0;
  const mt_exchange* wire = nullptr;  ///< Has the counts of bytes on the wire; or null.

  std::string_view route_name;
  std::string_view virtual_cluster;
  const config::Metadata* route_metadata = nullptr;
  upstream::UpstreamRecord upstream;
  const mt_span* span = nullptr;
  Metadata metadata;
  const mt_stream_info* summary = nullptr;  ///< For plugins, once one has asked.
  mutable uint64_t dice_ = 0;
};

/// A stream or a connection, as the `subject` of its filters' scope.
class Subject : public upstream::Origin {
 public:
  /// Null for an owner that serves neither.
  static Subject* of(mt_owner* owner) {
    return static_cast<Subject*>(plugin::Owner::from(owner).scope->subject);
  }

  StreamInfo& info() { return info_; }
  upstream::UpstreamRecord& upstream_record() final { return info_.upstream; }
  /// What plugins are told.
  const mt_stream_info& summary();

 protected:
  StreamInfo info_;
};

/// The short names of the response flags, by mt_flag, and the long ones.
#define MORTISE_SHORT_NAME(id, text) std::string_view(#id),
#define MORTISE_LONG_NAME(id, text) std::string_view(text),
inline constexpr std::array kShortFlagNames{MT_FLAG_LIST(MORTISE_SHORT_NAME)};
inline constexpr std::array kLongFlagNames{MT_FLAG_LIST(MORTISE_LONG_NAME)};
#undef MORTISE_SHORT_NAME
#undef MORTISE_LONG_NAME

}  // namespace mortise::http
