/* Conventions and the types that every interface shares.
 *
 * Growth. A type here is one of three kinds:
 *   frozen     its layout never changes within a major version;
 *   sized      it starts with `size`, which its author sets to sizeof the struct. Fields are only
 *              ever appended, and the reader takes the ones it was not given as zero;
 *   opaque     it is only declared, and is reached through a service.
 * An interface whose meaning changes gets a new id.
 *
 * Threads. Each function names the thread that calls it: [main], [worker] or [any]. A [worker]
 * object is used only on the worker that made it.
 *
 * Ownership. A pointer argument is borrowed for the call unless its comment says otherwise.
 * Neither side frees the other's memory, and no exception or panic crosses the boundary.
 *
 * Re-entry. A service never calls back into the object that is calling it. What it cannot do at
 * once it records, and does after the plugin has returned.
 */
#ifndef MORTISE_ABI_BASE_H
#define MORTISE_ABI_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define MT_ABI_MAJOR 0
#define MT_ABI_MINOR 1

/* Frozen. A view of bytes, with no terminator. `data` may be null when `size` is 0. */
typedef struct mt_str {
  const char* data;
  size_t size;
} mt_str;

static inline mt_str mt_view(const char* data, size_t size) {
  mt_str view = {data, size};
  return view;
}

static inline mt_str mt_cstr(const char* text) { return mt_view(text, strlen(text)); }

static inline bool mt_equal(mt_str a, mt_str b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

#endif
