/* Network filters: they admit a connection, or serve its bytes. [worker]
 *
 * A chain's filters start in order, once TLS is established. The last one is terminal, and is the
 * only one to see data. The HTTP connection manager is a terminal filter of the host's own.
 */
#ifndef MORTISE_ABI_NETWORK_FILTER_H
#define MORTISE_ABI_NETWORK_FILTER_H

#include "buffer.h"
#include "record.h"
#include "stream.h"

#define MT_NETWORK_FILTER "mortise.network_filter/1"

/* Sized. The owner is valid from `start` until `finish` returns. */
typedef struct mt_network_filter {
  size_t size;
  size_t state_size;

  /* Optional. The connection goes on to the next filter unless this one closes or pauses it. */
  void (*start)(mt_owner* filter);

  /* Optional. Runs when the connection is over, however it ended. */
  void (*finish)(mt_owner* filter);

  /* A filter with this hook is terminal. It takes what it can use from `input`; the rest is offered
   * again when more comes. `end` means that the client has closed its side, and comes once. */
  void (*data)(mt_owner* filter, mt_buffer* input, bool end);

  /* Optional. Follows a `write` that returned false. */
  void (*writable)(mt_owner* filter);
} mt_network_filter;

#define MT_CONNECTION_SERVICE "mortise.connection/1"

/* Sized. As with streams, actions take effect after the filter has returned. */
typedef struct mt_connection_service {
  size_t size;

  /* For the terminal filter. Takes the bytes; `end` closes our side after them. Returns false if
   * the caller should stop until `writable`. The connection closes when both sides have. */
  bool (*write)(mt_owner* filter, mt_buffer* data, bool end);

  /* Closes the connection: once what was written has gone or, without `flush`, at once. */
  void (*close)(mt_owner* filter, bool flush);

  /* Stops or restarts reading, and the starting of later filters. */
  void (*pause)(mt_owner* filter, bool paused);

  const mt_stream_info* (*info)(mt_owner* filter);

  /* Writes the connection's record to the logs in the `access_log` of the filter's config, which
   * the host reads. The host does this itself when the connection is over. */
  void (*log_now)(mt_owner* filter);
} mt_connection_service;

#endif
