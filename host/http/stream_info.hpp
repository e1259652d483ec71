#pragma once

#include <string_view>

#include <mortise/abi/stream.h>

#include "io/arena.hpp"
#include "net/connection_info.hpp"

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

/// The record of one request, which format strings read. Its views last as long as the stream.
struct StreamInfo {
  io::LocalRef<net::ConnectionInfo> connection;
  mt_protocol protocol = MT_HTTP11;
  uint64_t start_time_ms = 0;
  std::string_view client_ip;
  bool client_is_peer = true;  ///< Rather than an address from x-forwarded-for.

  mt_headers* request = nullptr;
  mt_headers* response = nullptr;
  std::string_view route_name;
  std::string_view details;  ///< Why the response was what it was.
  Metadata metadata;

  const mt_stream_info* summary = nullptr;  ///< For plugins, once one has asked.
};

}  // namespace mortise::http
