/* A stream's memory: bump allocation, all released together when the stream ends. [worker] */
#ifndef MORTISE_ABI_ARENA_H
#define MORTISE_ABI_ARENA_H

#include "base.h"

#define MT_ARENA_ALIGNMENT 16

/* Frozen. `next` and `end` are multiples of MT_ARENA_ALIGNMENT. */
typedef struct mt_arena {
  char* next;
  char* end;
  void* (*grow)(struct mt_arena* arena, size_t size);
} mt_arena;

/* Returns uninitialized memory. It never fails: the host aborts when memory runs out. */
static inline void* mt_arena_alloc(mt_arena* arena, size_t size) {
  size = (size + MT_ARENA_ALIGNMENT - 1) & ~(size_t)(MT_ARENA_ALIGNMENT - 1);
  if (size > (size_t)(arena->end - arena->next)) return arena->grow(arena, size);
  char* memory = arena->next;
  arena->next += size;
  return memory;
}

static inline mt_str mt_arena_copy(mt_arena* arena, mt_str text) {
  char* copy = (char*)mt_arena_alloc(arena, text.size);
  if (text.size != 0) memcpy(copy, text.data, text.size);
  return mt_view(copy, text.size);
}

#endif
