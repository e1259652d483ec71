/* Codecs: they turn bytes into messages and back, as a client or a server. [worker]
 *
 * A codec makes no system calls. It reads the buffer given to `receive` and writes to the link's
 * `output`, and the host does the I/O. What it reports through the service is only queued, and is
 * acted on after the codec has returned, so nothing re-enters a parser.
 *
 * The factory's config is the protocol's options message, or null. One config serves both roles.
 *
 * Framing is the codec's alone. It reports neither transfer-encoding nor any other hop-by-hop
 * header but `connection`, `upgrade` and `te`, and sends none that it was given but `te: trailers`.
 * It holds every body, in both directions, to its content-length. Since filters edit headers in
 * place, it checks names and values again before it sends them.
 *
 * It reports and takes tunnels in the form that abi/http_filter.h gives. The host leaves `upgrade`
 * in a request only to ask for a tunnel. No byte is treated as a tunnel's until that is accepted.
 */
#ifndef MORTISE_ABI_CODEC_H
#define MORTISE_ABI_CODEC_H

#include "http.h"

/* Frozen. The host's side of a connection, valid from `open` until `close` returns. */
typedef struct mt_link {
  mt_buffer* output;
  uint32_t max_header_bytes;
  uint32_t max_header_count;
  uint32_t buffer_limit; /* The body bytes a stream may have waiting before it is blocked. */
  bool server;
  bool secure;
  bool reset_on_invalid; /* A malformed request need only end its own stream. */
} mt_link;

/* Frozen. The host's side of one request and its response.
 *
 * It begins with `accept` on a server and with the first `send` on a client. It ends with
 * `close_stream` or `close` and in no other way; after that the codec must not touch it, its arena
 * or any headers that it was given. */
typedef struct mt_exchange {
  mt_arena* arena;      /* For received headers, and for anything that can end with the stream. */
  mt_buffer* body;      /* Where received body bytes go. */
  void* stream;         /* The codec's own; null at first. */
  mt_protocol protocol; /* The codec's, at first. A server corrects it for HTTP/1.0. */
  uint64_t bytes_received; /* On the wire, with the framing. The codec adds to these. */
  uint64_t bytes_sent;
} mt_exchange;

typedef enum mt_receive_result {
  /* The codec has taken all that it can use, and wants more. */
  MT_RECEIVE_MORE,
  /* It has left input that it will use later. The host stops reading, and calls `receive` again
   * after a stream is resumed or closed. */
  MT_RECEIVE_STALLED
} mt_receive_result;

typedef enum mt_reset_reason {
  MT_RESET_BY_PEER,
  /* The peer is known not to have processed the request, so it may be sent again. */
  MT_RESET_REFUSED,
  /* The peer's message was malformed, and cannot be answered. */
  MT_RESET_PROTOCOL_ERROR,
  /* The message given to `send` was invalid, and was not sent whole. */
  MT_RESET_INVALID_SEND,
  MT_RESET_CONNECTION_LOST,
  /* A request for a tunnel was not sent, since this peer cannot carry one. */
  MT_RESET_NO_TUNNELS
} mt_reset_reason;

typedef enum mt_drain_stage {
  /* Ask the peer to start no more streams, but serve those that are on their way. */
  MT_DRAIN_NOTICE,
  /* Take no more streams. The host closes the connection when the last one ends. */
  MT_DRAIN_FINAL
} mt_drain_stage;

#define MT_CODEC "mortise.codec/1"

/* Sized. Only `timer` is optional. */
typedef struct mt_codec {
  size_t size;
  mt_protocol protocol;

  /* True if a session with no exchange holds no state that matters. The host then closes and
   * reopens idle sessions at will, which is how a reload reaches the next message. Such a codec
   * calls `accept` no later than it takes the first byte of a request. */
  bool stateless_when_idle;

  /* Returns the session that the functions below receive. */
  void* (*open)(void* config, mt_link* link);

  /* Ends the session and its exchanges. It writes and reports nothing. */
  void (*close)(void* session);

  /* Drains from `input` what it parses; the rest is offered again. `eof` means that no more will
   * come: unless the codec stalls, the host then resets the unfinished exchanges. */
  mt_receive_result (*receive)(void* session, mt_buffer* input, bool eof);

  /* How many exchanges a client may have open at once, as things stand. */
  uint32_t (*concurrency)(void* session);

  /* Sends the next part of the message, and takes its whole body. Returns false if the stream is
   * blocked: it has more than `buffer_limit` bytes waiting for the peer's credit, or it has ended
   * and not all of it is in `output`. The codec then owes one `writable`. */
  bool (*send)(void* session, mt_exchange* exchange, const mt_part* part);

  /* Stops or restarts the flow of this exchange's received body. Never called twice alike. */
  void (*pause)(void* session, mt_exchange* exchange, bool paused);

  /* Ends the exchange. If either message is unfinished, the codec cancels the stream, or retires
   * the link if the protocol has no other way. A response that is all in `output` is still
   * delivered.
   */
  void (*close_stream)(void* session, mt_exchange* exchange);

  /* Tells the peer that the connection will close. HTTP/1 says so in its next response. */
  void (*drain)(void* session, mt_drain_stage stage);

  /* The time given to `start_timer` has passed. */
  void (*timer)(void* session);
} mt_codec;

#define MT_CODEC_SERVICE "mortise.codec_host/1"

/* Sized. Each `details` is a short word for logs, such as "http1.codec_error", and is copied. */
typedef struct mt_codec_service {
  size_t size;

  /* Starts an exchange for a request that is arriving at a server. */
  mt_exchange* (*accept)(mt_link* link);

  /* Reports headers, interim or final, that were built in the exchange's arena. */
  void (*headers)(mt_exchange* exchange, mt_headers* headers, bool end);

  /* Reports that bytes were added to the exchange's `body`, or that the message has ended. */
  void (*body)(mt_exchange* exchange, bool end, mt_headers* trailers);

  /* Reports a malformed request that can still be answered. The host sends `status`, if it has
   * not begun a response, and closes the exchange. Headers that were reported in the same `receive`
   * are only for the logs. */
  void (*reject)(mt_exchange* exchange, unsigned status, mt_str details);

  /* Reports that the stream is dead. What was reported before is still delivered, and what is
   * sent afterwards is dropped by the host. */
  void (*reset)(mt_exchange* exchange, mt_reset_reason reason, mt_str details);

  /* Reports that a blocked stream can take more or, if it has ended, is all in `output`. */
  void (*writable)(mt_exchange* exchange);

  /* The link takes no new exchange, and closes when the last one has ended. */
  void (*retire)(mt_link* link);

  /* The link is broken: the host resets its exchanges, writes what is in `output`, and closes. */
  void (*fail)(mt_link* link, mt_str details);

  /* Sets the link's one timer, in place of any earlier time. 0 stops it. */
  void (*start_timer)(mt_link* link, uint64_t delay_ms);

  /* Asks for `receive` again after a stall, as when a tunnel has been accepted. */
  void (*resume_input)(mt_link* link);

  /* Closes our side of the connection once `output` has gone, while input goes on. */
  void (*end_output)(mt_link* link);

  /* Called from `receive` with `eof`, when the peer has only closed its side of a tunnel: the host
   * then resets nothing. */
  void (*stay_open)(mt_link* link);

  /* Like `fail`, for a peer that has gone silent: the reason is MT_RESET_CONNECTION_LOST. */
  void (*give_up)(mt_link* link, mt_str details);
} mt_codec_service;

#endif
