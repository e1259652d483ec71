/* Bringing a result from another thread back to a filter's worker. */
#ifndef MORTISE_ABI_POST_H
#define MORTISE_ABI_POST_H

#include "http_filter.h"

typedef struct mt_ticket mt_ticket;

/* [worker] `filter` is null if the stream has ended; the callback should then only free `result`.
 */
typedef void (*mt_post_callback)(mt_filter* filter, void* result);

#define MT_POST_SERVICE "mortise.post/1"

/* Sized. */
typedef struct mt_post_service {
  size_t size;

  /* [worker] A ticket, which must be posted exactly once. Until its callback has run, it keeps
   * the filter's config and the plugin loaded. */
  mt_ticket* (*ticket)(mt_filter* filter, mt_post_callback callback);

  /* [any] Uses up the ticket. The callback runs later on the stream's worker. */
  void (*post)(mt_ticket* ticket, void* result);
} mt_post_service;

#endif
