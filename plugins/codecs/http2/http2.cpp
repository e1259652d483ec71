// The HTTP/2 codec. nghttp2 does the framing, HPACK and flow control; bodies pass by it without
// being copied.
#include "session.hpp"

MORTISE_PLUGIN(.name = "http2", .version = MORTISE_VERSION,
               .factories = {mortise::codec<http2::Session>(
                   "mortise.codecs.http2",
                   "type.googleapis.com/envoy.config.core.v3.Http2ProtocolOptions")})
