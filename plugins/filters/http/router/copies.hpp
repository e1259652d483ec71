// Copies of a request's pieces, for sending it more than once.
#pragma once

#include <mortise/buffer.hpp>
#include <mortise/headers.hpp>

namespace router {

/// Headers that live wholly in `arena`.
inline mortise::Headers copy_headers(mortise::Headers headers, mt_arena* arena) {
  mt_headers* copy = mt_headers_create(arena, headers.raw()->count + 4);
  for (const mt_header& header : headers) {
    mt_header* added = mt_headers_push(copy, header.token, mt_arena_copy(arena, header.name),
                                       mt_arena_copy(arena, header.value));
    if (header.spelling)
      added->spelling = mt_arena_copy(arena, {header.spelling, header.name.size}).data;
  }
  return copy;
}

/// Appends the bytes of `from`, which keeps them too.
inline void share_body(mt_buffer* to, mortise::Buffer from) {
  for (const mt_slice& slice : from.slices()) mortise::services.buffer->share(to, slice);
}

}  // namespace router
