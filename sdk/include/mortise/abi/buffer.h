/* Buffers: queues of slices of the host's counted blocks. [worker]
 *
 * Bytes move between buffers without being copied, apart from pieces so small that a copy is
 * cheaper. Blocks may be shared, so slices are read-only.
 */
#ifndef MORTISE_ABI_BUFFER_H
#define MORTISE_ABI_BUFFER_H

#include "arena.h"

typedef struct mt_block mt_block;

/* Frozen. Never empty. */
typedef struct mt_slice {
  const char* data;
  size_t size;
  mt_block* block;
} mt_slice;

/* Frozen, and the visible start of a larger object: read it freely, change it only through the
 * service, and never copy it. Any change invalidates `slices` and the bytes that left. */
typedef struct mt_buffer {
  const mt_slice* slices;
  size_t count;
  size_t size; /* Bytes in all the slices. */
} mt_buffer;

#define MT_BUFFER_SERVICE "mortise.buffer/1"

/* Sized. A byte count larger than the buffer means all of it. */
typedef struct mt_buffer_service {
  size_t size;

  /* An empty buffer that lasts as long as the arena. */
  mt_buffer* (*create)(mt_arena* arena);

  /* Appends a copy. */
  void (*append)(mt_buffer* buffer, mt_str bytes);

  /* Returns room for `size` contiguous bytes at the end. `commit` appends the first `size` of
   * them, and must come before any other use of the buffer. */
  char* (*reserve)(mt_buffer* buffer, size_t size);
  void (*commit)(mt_buffer* buffer, size_t size);

  /* Moves `size` bytes from the front of `from` to the end of `to`. */
  void (*move)(mt_buffer* to, mt_buffer* from, size_t size);

  /* Appends a slice, or part of one, of another buffer, which keeps it too. */
  void (*share)(mt_buffer* to, mt_slice slice);

  /* Drops `size` bytes from the front. */
  void (*drain)(mt_buffer* buffer, size_t size);

  /* Makes the first `size` bytes contiguous, copying if it must, and returns them. */
  mt_str (*linearize)(mt_buffer* buffer, size_t size);
} mt_buffer_service;

#endif
