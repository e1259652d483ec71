// envoy.health_checkers.thrift: an endpoint is healthy if a method returns without an exception.
#include <mortise/health_checker.hpp>

#include "wire.hpp"

namespace {

thrift::Transport read_transport(const mortise::Config& config) {
  const std::string name = config["transport"].string();
  if (name == "UNFRAMED") return thrift::Transport::unframed;
  if (name == "FRAMED") return thrift::Transport::framed;
  if (name == "HEADER") return thrift::Transport::header;
  config.reject("needs a transport of FRAMED, UNFRAMED or HEADER");
}

thrift::Protocol read_protocol(const mortise::Config& config) {
  const std::string name = config["protocol"].string();
  if (name == "BINARY") return thrift::Protocol::binary;
  if (name == "LAX_BINARY") return thrift::Protocol::lax_binary;
  if (name == "COMPACT") return thrift::Protocol::compact;
  config.reject("needs a protocol of BINARY, LAX_BINARY or COMPACT");
}

struct ThriftCheck {
  explicit ThriftCheck(const mortise::Setup& setup)
      : transport(read_transport(setup.config)),
        protocol(read_protocol(setup.config)),
        call(thrift::encode_call(setup.config["method_name"].string(), transport, protocol)) {}

  thrift::Transport transport;
  thrift::Protocol protocol;
  std::string call;
};

class ThriftProbe final : public mortise::Probe<ThriftCheck> {
  void on_start() override { send(settings().call); }

  void on_body(std::string_view so_far, bool /*end*/) override {
    const auto succeeded = thrift::is_success(so_far, settings().transport, settings().protocol);
    if (succeeded) report(*succeeded ? MT_PROBE_HEALTHY : MT_PROBE_UNHEALTHY);
  }
};

}  // namespace

MORTISE_PLUGIN(.name = "thrift_health_check", .version = MORTISE_VERSION,
               .factories = {mortise::health_checker<ThriftProbe>(
                   "envoy.health_checkers.thrift",
                   "type.googleapis.com/envoy.extensions.health_checkers.thrift.v3.Thrift")})
