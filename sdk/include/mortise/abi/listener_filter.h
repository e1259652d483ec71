/* Listener filters: they look at a connection's first bytes before its filter chain is chosen.
 * [worker] */
#ifndef MORTISE_ABI_LISTENER_FILTER_H
#define MORTISE_ABI_LISTENER_FILTER_H

#include "arena.h"

/* Sized. What filter chains are matched on. A filter puts the bytes of what it sets in `arena`. */
typedef struct mt_connection_facts {
  size_t size;
  mt_arena* arena;
  mt_str transport_protocol; /* "tls", or empty for plain text. */
  mt_str server_name;
  const mt_str* application_protocols;
  size_t application_protocol_count;

  /* Addresses, as in mt_endpoint. `original_destination` is where the connection was going before
   * the kernel redirected it, if the filter `wants_original_destination` and there is one. */
  mt_str original_destination;
  mt_str source;      /* Set it to replace the client's address. */
  mt_str destination; /* Set it to restore the address that the client asked for. */

  size_t consumed; /* Set it, on being done, to remove this many bytes from the start. */
} mt_connection_facts;

typedef enum mt_inspection { MT_INSPECT_DONE, MT_INSPECT_MORE, MT_INSPECT_CLOSE } mt_inspection;

#define MT_LISTENER_FILTER "mortise.listener_filter/1"

/* Sized. */
typedef struct mt_listener_filter {
  size_t size;

  bool wants_original_destination;

  /* Called with all the bytes so far, at first none, each time more arrive, until it is done. The
   * host closes a connection that still needs more after 64 KiB. */
  mt_inspection (*inspect)(void* config, mt_str bytes, mt_connection_facts* facts);
} mt_listener_filter;

#endif
