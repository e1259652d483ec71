// The HTTP/1.1 codec.
//
// It refuses whatever two parsers could read differently, and frames what it sends by itself, so
// the peers on the two sides of the proxy cannot disagree on where a message ends.
#include "client.hpp"
#include "server.hpp"

namespace http1 {

std::unique_ptr<Session> Session::open(const Settings& settings, mt_link& link) {
  if (link.server) return std::make_unique<Server>(settings, link);
  return std::make_unique<Client>(settings, link);
}

}  // namespace http1

MORTISE_PLUGIN(.name = "http1", .version = MORTISE_VERSION,
               .factories = {mortise::codec<http1::Session>(
                   "mortise.codecs.http1",
                   "type.googleapis.com/envoy.config.core.v3.Http1ProtocolOptions")})
