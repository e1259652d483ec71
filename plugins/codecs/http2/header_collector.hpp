#pragma once

#include <mortise/codec.hpp>

namespace http2 {

/// Builds the headers of one received block, whose fields nghttp2 has already checked.
class HeaderCollector {
 public:
  enum class Kind { kHead, kTrailers };

  explicit HeaderCollector(const mt_link& link) : link_(link) {}

  void begin(mt_arena& arena, Kind kind);

  /// Copies a field to the arena. False if it takes the block past the link's limits.
  [[nodiscard]] bool add(std::string_view name, std::string_view value);

  mt_headers* headers() const { return block_.headers; }

 private:
  struct Block {
    mt_headers* headers = nullptr;
    Kind kind = Kind::kHead;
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
