#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mortise::http {

/// strftime's patterns in UTC, with Envoy's for fractions of a second: %f, %3f, %E3S and the like.
class TimeFormat {
 public:
  /// An empty pattern gives ISO 8601 with milliseconds.
  explicit TimeFormat(std::string_view pattern);

  void append(uint64_t microseconds_since_1970, std::string& output) const;

 private:
  struct Piece {
    std::string pattern;     ///< For strftime.
    size_t fraction_digits;  ///< To follow it.
    uint64_t serial;         ///< Names the piece in each thread's cache.
  };

  std::vector<Piece> pieces_;
};

}  // namespace mortise::http
