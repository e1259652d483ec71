/* Tokens: small numbers that stand for well-known header names.
 *
 * The list is frozen per major version. If it grew, a new filter would look for a token that an
 * old codec never sets, and would miss the header.
 */
#ifndef MORTISE_ABI_TOKENS_H
#define MORTISE_ABI_TOKENS_H

#include "base.h"

/* Pseudo-headers come first. There are fewer than 64 tokens, so a set of them is one word. */
#define MT_TOKEN_LIST(X)                                              \
  X(AUTHORITY, ":authority")                                          \
  X(METHOD, ":method")                                                \
  X(PATH, ":path")                                                    \
  X(PROTOCOL, ":protocol")                                            \
  X(SCHEME, ":scheme")                                                \
  X(STATUS, ":status")                                                \
  X(ACCEPT, "accept")                                                 \
  X(ACCEPT_ENCODING, "accept-encoding")                               \
  X(ACCEPT_LANGUAGE, "accept-language")                               \
  X(AUTHORIZATION, "authorization")                                   \
  X(CACHE_CONTROL, "cache-control")                                   \
  X(CONNECTION, "connection")                                         \
  X(CONTENT_ENCODING, "content-encoding")                             \
  X(CONTENT_LENGTH, "content-length")                                 \
  X(CONTENT_TYPE, "content-type")                                     \
  X(COOKIE, "cookie")                                                 \
  X(DATE, "date")                                                     \
  X(ETAG, "etag")                                                     \
  X(EXPECT, "expect")                                                 \
  X(GRPC_MESSAGE, "grpc-message")                                     \
  X(GRPC_STATUS, "grpc-status")                                       \
  X(GRPC_TIMEOUT, "grpc-timeout")                                     \
  X(HOST, "host")                                                     \
  X(KEEP_ALIVE, "keep-alive")                                         \
  X(LOCATION, "location")                                             \
  X(ORIGIN, "origin")                                                 \
  X(PROXY_AUTHORIZATION, "proxy-authorization")                       \
  X(PROXY_CONNECTION, "proxy-connection")                             \
  X(RANGE, "range")                                                   \
  X(REFERER, "referer")                                               \
  X(SERVER, "server")                                                 \
  X(SET_COOKIE, "set-cookie")                                         \
  X(TE, "te")                                                         \
  X(TRACEPARENT, "traceparent")                                       \
  X(TRAILER, "trailer")                                               \
  X(TRANSFER_ENCODING, "transfer-encoding")                           \
  X(UPGRADE, "upgrade")                                               \
  X(USER_AGENT, "user-agent")                                         \
  X(VARY, "vary")                                                     \
  X(VIA, "via")                                                       \
  X(X_ENVOY_EXPECTED_RQ_TIMEOUT_MS, "x-envoy-expected-rq-timeout-ms") \
  X(X_ENVOY_INTERNAL, "x-envoy-internal")                             \
  X(X_ENVOY_UPSTREAM_SERVICE_TIME, "x-envoy-upstream-service-time")   \
  X(X_FORWARDED_CLIENT_CERT, "x-forwarded-client-cert")               \
  X(X_FORWARDED_FOR, "x-forwarded-for")                               \
  X(X_FORWARDED_HOST, "x-forwarded-host")                             \
  X(X_FORWARDED_PORT, "x-forwarded-port")                             \
  X(X_FORWARDED_PROTO, "x-forwarded-proto")                           \
  X(X_REQUEST_ID, "x-request-id")

typedef enum mt_token {
  MT_TOKEN_NONE,
#define MT_ENTRY(id, text) MT_TOKEN_##id,
  MT_TOKEN_LIST(MT_ENTRY)
#undef MT_ENTRY
} mt_token;

static inline bool mt_token_is_pseudo(mt_token token) {
  return token >= MT_TOKEN_AUTHORITY && token <= MT_TOKEN_STATUS;
}

/* The name is in the caller's image, so it must be copied before it goes into a header. */
static inline mt_str mt_token_name(mt_token token) {
#define MT_ENTRY(id, text) {text, sizeof(text) - 1},
  static const mt_str names[] = {{"", 0}, MT_TOKEN_LIST(MT_ENTRY)};
#undef MT_ENTRY
  return names[token];
}

/* With a constant `size`, this folds to a comparison with the few names of that size. */
__attribute__((always_inline)) static inline mt_token mt_token_of_size(const char* name,
                                                                       size_t size) {
#define MT_ENTRY(id, text) \
  if (size == sizeof(text) - 1 && memcmp(name, text, sizeof(text) - 1) == 0) return MT_TOKEN_##id;
  MT_TOKEN_LIST(MT_ENTRY)
#undef MT_ENTRY
  return MT_TOKEN_NONE;
}

/* `name` must be in lower case. */
static inline mt_token mt_token_of(mt_str name) {
#define MT_SIZE(n) \
  case n:          \
    return mt_token_of_size(name.data, n);
  switch (name.size) {
    /* clang-format off */
    MT_SIZE(2) MT_SIZE(3) MT_SIZE(4) MT_SIZE(5) MT_SIZE(6) MT_SIZE(7) MT_SIZE(8) MT_SIZE(9)
    MT_SIZE(10) MT_SIZE(11) MT_SIZE(12) MT_SIZE(13) MT_SIZE(14) MT_SIZE(15) MT_SIZE(16)
    MT_SIZE(17) MT_SIZE(19) MT_SIZE(23) MT_SIZE(29) MT_SIZE(30)
    default: return MT_TOKEN_NONE;
    /* clang-format on */
  }
#undef MT_SIZE
}

#endif
