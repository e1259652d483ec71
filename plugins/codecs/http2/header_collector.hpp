#pragma once

#include "field_rules.hpp"

namespace http2 {

/// Checks the fields of one received block, and builds its headers.
class HeaderCollector {
 public:
  enum class Kind { kHead, kTrailers };
  enum class Result { kAdded, kPastLimits, kMalformed };

  explicit HeaderCollector(const mt_link& link) : link_(link) {}

  void begin(mt_arena& arena, Kind kind);

  /// Copies a field to the arena.
  [[nodiscard]] Result add(std::string_view name, std::string_view value);

  mt_headers* headers() const { return block_.headers; }
  const FieldRules& rules() const { return block_.rules; }

 private:
  struct Block {
    mt_headers* headers = nullptr;
    Kind kind = Kind::kHead;
    FieldRules rules;
    size_t bytes = 0;
    uint32_t count = 0;
    uint32_t cookie_index = 0;
    std::span<char> cookie_room;  ///< Where the joined pieces are, once there are two.
  };

  bool has(mt_token token) const { return (block_.headers->tokens >> token & 1) != 0; }
  void push_copy(mt_token token, std::string_view name, std::string_view value);
  void extend_cookie(std::string_view piece);

  const mt_link& link_;
  Block block_;
  uint32_t usual_count_ = 8;  ///< One peer's heads are much alike, so the last sizes the next.
};

}  // namespace http2
