// The grammar of RFC 9112 below the level of a message.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace http1 {

constexpr bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

/// The first control character, or `end`.
inline const char* find_control(const char* next, const char* end) {
#ifdef __SSE2__
  for (; end - next >= 16; next += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(next));
    const __m128i top_bits = _mm_and_si128(bytes, _mm_set1_epi8('\xe0'));
    const __m128i below_space = _mm_cmpeq_epi8(top_bits, _mm_setzero_si128());
    const __m128i deletes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\x7f'));
    const int found = _mm_movemask_epi8(_mm_or_si128(below_space, deletes));
    if (found != 0) return next + __builtin_ctz(found);
  }
#endif
  while (next != end && !is_control(*next)) ++next;
  return next;
}

/// The first character that a field value cannot hold, or `end`.
inline const char* find_text_end(const char* next, const char* end) {
  next = find_control(next, end);
  while (next != end && *next == '\t') next = find_control(next + 1, end);
  return next;
}

/// The size in a chunk's first line, given without its line end. Extensions are checked and
/// ignored.
std::optional<uint64_t> parse_chunk_size(std::string_view line);

}  // namespace http1
