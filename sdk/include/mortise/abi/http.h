/* The shape of an HTTP message as it passes between codecs, filters and upstream requests. */
#ifndef MORTISE_ABI_HTTP_H
#define MORTISE_ABI_HTTP_H

#include "buffer.h"
#include "headers.h"

typedef enum mt_protocol { MT_HTTP10, MT_HTTP11, MT_HTTP2, MT_HTTP3 } mt_protocol;

typedef enum mt_direction { MT_REQUEST, MT_RESPONSE } mt_direction;

/* Frozen. The next part of a message, which may be all of it.
 *
 * The first part has the headers and the last has `end`. A response may be preceded by interim
 * ones, each a part with 1xx headers alone. The receiver takes the bytes out of `body`. */
typedef struct mt_part {
  mt_headers* headers;  /* Or null. */
  mt_buffer* body;      /* Or null. */
  mt_headers* trailers; /* Or null. Only with `end`. */
  bool end;
} mt_part;

/* The number in :status, or 0 if there is none or it is not three digits. */
static inline unsigned mt_headers_status(const mt_headers* headers) {
  const mt_header* header = mt_headers_find_token(headers, MT_TOKEN_STATUS);
  if (header == NULL || header->value.size != 3) return 0;
  unsigned status = 0;
  for (size_t i = 0; i < 3; ++i) {
    const unsigned digit = (unsigned)(header->value.data[i] - '0');
    if (digit > 9) return 0;
    status = status * 10 + digit;
  }
  return status;
}

/* 101 is not interim: it is the last response before the protocol changes. */
static inline bool mt_status_is_interim(unsigned status) {
  return status >= 100 && status < 200 && status != 101;
}

#endif
