/* Bringing a result from another thread to an owner's. */
#ifndef MORTISE_ABI_POST_H
#define MORTISE_ABI_POST_H

#include "owner.h"

typedef struct mt_ticket mt_ticket;

/* Runs on the owner's thread. `owner` is null if it has ended; the callback should then only free
 * `result`. */
typedef void (*mt_post_callback)(mt_owner* owner, void* result);

#define MT_POST_SERVICE "mortise.post/1"

/* Sized. */
typedef struct mt_post_service {
  size_t size;

  /* [main] or [worker] A ticket, which must be posted exactly once. Until its callback has run, it
   * keeps the owner's config and the plugin loaded. */
  mt_ticket* (*ticket)(mt_owner* owner, mt_post_callback callback);

  /* [any] Uses up the ticket. The callback runs later. */
  void (*post)(mt_ticket* ticket, void* result);

  /* [worker] Posts to the owner that the factory's `start` was given, for the config of `from`. */
  void (*post_to_main)(mt_owner* from, mt_post_callback callback, void* result);
} mt_post_service;

#endif
