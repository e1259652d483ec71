/* Headers and trailers: one struct that codecs fill and filters edit in place. [worker]
 *
 * Every protocol has the same form. A request has :method, :authority, :scheme and :path, and no
 * `host`; a response has :status. Pseudo-headers may stand anywhere in the array. Names are in
 * lower case, and a name may repeat.
 *
 * The bytes of names and values live in the arena, never in a plugin, which may be unloaded before
 * the stream ends. Views stay valid until the stream ends; `mt_header` pointers, until the next
 * add or remove.
 */
#ifndef MORTISE_ABI_HEADERS_H
#define MORTISE_ABI_HEADERS_H

#include "arena.h"
#include "tokens.h"

/* Frozen. */
typedef struct mt_header {
  mt_str name;
  mt_str value;
  /* The name as the peer spelt it, of the same size; or null. A pseudo-header's ends with a NUL
   * instead: for :authority it is the name of the Host field, and for :status the reason phrase. */
  const char* spelling;
  mt_token token;
} mt_header;

/* Frozen. */
typedef struct mt_headers {
  mt_header* items;
  uint32_t count;
  uint32_t capacity;
  uint64_t tokens; /* Bit n is set if token n may be present. */
  mt_arena* arena;
} mt_headers;

/* Whether `name` is an RFC 9110 token, in either case, with an optional leading colon. */
static inline bool mt_header_name_valid(mt_str name) {
  static const uint64_t allowed[4] = {0x03ff6cfa00000000, 0x57ffffffc7fffffe, 0, 0};
  size_t i = name.size > 1 && name.data[0] == ':' ? 1 : 0;
  for (; i < name.size; ++i) {
    const unsigned char c = (unsigned char)name.data[i];
    if ((allowed[c >> 6] >> (c & 63) & 1) == 0) return false;
  }
  return name.size != 0;
}

/* Whether `value` is free of CR, LF and NUL. */
static inline bool mt_header_value_valid(mt_str value) {
  const uint64_t ones = 0x0101010101010101;
  size_t i = 0;
  /* Skip eight bytes at a time while none of them is below 14, as all three are. */
  for (uint64_t word = 0; i + 8 <= value.size; i += 8) {
    memcpy(&word, value.data + i, 8);
    if (((word - ones * 14) & ~word & ones * 0x80) != 0) break;
  }
  for (; i < value.size; ++i) {
    const char c = value.data[i];
    if (c == '\r' || c == '\n' || c == '\0') return false;
  }
  return true;
}

static inline char mt_lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c); }

/* Whether `text`, in any case, is `lower`. */
static inline bool mt_equal_lower(mt_str text, mt_str lower) {
  if (text.size != lower.size) return false;
  for (size_t i = 0; i < text.size; ++i) {
    if (mt_lower(text.data[i]) != lower.data[i]) return false;
  }
  return true;
}

static inline mt_headers* mt_headers_create(mt_arena* arena, uint32_t capacity) {
  mt_headers* headers = (mt_headers*)mt_arena_alloc(arena, sizeof(mt_headers));
  headers->items = (mt_header*)mt_arena_alloc(arena, capacity * sizeof(mt_header));
  headers->count = 0;
  headers->capacity = capacity;
  headers->tokens = 0;
  headers->arena = arena;
  return headers;
}

/* Appends without copying or checking, for codecs. The bytes must already be in the arena, and
 * `token` must be mt_token_of(name). */
static inline mt_header* mt_headers_push(mt_headers* headers, mt_token token, mt_str name,
                                         mt_str value) {
  if (headers->count == headers->capacity) {
    headers->capacity = headers->capacity * 2 + 4;
    void* items = mt_arena_alloc(headers->arena, headers->capacity * sizeof(mt_header));
    if (headers->count != 0) memcpy(items, headers->items, headers->count * sizeof(mt_header));
    headers->items = (mt_header*)items;
  }
  mt_header* header = &headers->items[headers->count++];
  header->name = name;
  header->value = value;
  header->spelling = NULL;
  header->token = token;
  headers->tokens |= (uint64_t)1 << token;
  return header;
}

/* The first header with this token, or null. */
static inline mt_header* mt_headers_find_token(const mt_headers* headers, mt_token token) {
  if ((headers->tokens >> token & 1) == 0) return NULL;
  for (uint32_t i = 0; i < headers->count; ++i) {
    if (headers->items[i].token == token) return &headers->items[i];
  }
  return NULL;
}

/* The first header with this name, in any case, or null. */
static inline mt_header* mt_headers_find(const mt_headers* headers, mt_str name) {
  for (uint32_t i = 0; i < headers->count; ++i) {
    if (mt_equal_lower(name, headers->items[i].name)) return &headers->items[i];
  }
  return NULL;
}

/* Removes every header with this name, in any case. */
static inline void mt_headers_remove(mt_headers* headers, mt_str name) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < headers->count; ++i) {
    if (mt_equal_lower(name, headers->items[i].name)) continue;
    if (kept != i) headers->items[kept] = headers->items[i];
    ++kept;
  }
  headers->count = kept;
}

static inline void mt_headers_remove_token(mt_headers* headers, mt_token token) {
  if ((headers->tokens >> token & 1) == 0) return;
  mt_headers_remove(headers, mt_token_name(token));
  headers->tokens &= ~((uint64_t)1 << token);
}

/* Appends a copy. Returns false, and changes nothing, if the name or value is invalid. */
static inline bool mt_headers_add(mt_headers* headers, mt_str name, mt_str value) {
  if (!mt_header_name_valid(name) || !mt_header_value_valid(value)) return false;
  char* lower = (char*)mt_arena_alloc(headers->arena, name.size);
  for (size_t i = 0; i < name.size; ++i) lower[i] = mt_lower(name.data[i]);
  name = mt_view(lower, name.size);
  mt_headers_push(headers, mt_token_of(name), name, mt_arena_copy(headers->arena, value));
  return true;
}

/* Like mt_headers_add, but replaces every header with this name. */
static inline bool mt_headers_set(mt_headers* headers, mt_str name, mt_str value) {
  if (!mt_header_value_valid(value)) return false;
  mt_headers_remove(headers, name);
  return mt_headers_add(headers, name, value);
}

static inline bool mt_headers_set_token(mt_headers* headers, mt_token token, mt_str value) {
  if (!mt_header_value_valid(value)) return false;
  mt_headers_remove_token(headers, token);
  mt_headers_push(headers, token, mt_arena_copy(headers->arena, mt_token_name(token)),
                  mt_arena_copy(headers->arena, value));
  return true;
}

/* The same operations as a service, for languages that cannot inline C. */
#define MT_HEADERS_SERVICE "mortise.headers/1"

/* Sized. */
typedef struct mt_headers_service {
  size_t size;
  mt_headers* (*create)(mt_arena* arena, uint32_t capacity);
  mt_header* (*find)(const mt_headers* headers, mt_str name);
  bool (*add)(mt_headers* headers, mt_str name, mt_str value);
  bool (*set)(mt_headers* headers, mt_str name, mt_str value);
  void (*remove)(mt_headers* headers, mt_str name);
} mt_headers_service;

#endif
