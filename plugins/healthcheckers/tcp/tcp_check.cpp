// envoy.health_checkers.tcp: an endpoint is healthy if it accepts a connection and, where the
// config says so, answers with certain bytes.
#include <mortise/health_checker.hpp>

namespace {

using namespace std::string_view_literals;

/// What goes before the payload. The header's command is LOCAL, which carries no addresses.
std::string proxy_header(const mortise::Config& config) {
  if (!config) return {};
  if (config["version"].string() != "V2") config.reject("a health check can send only version V2");
  return std::string("\r\n\r\n\0\r\nQUIT\n\x20\0\0\0"sv);
}

struct TcpCheck {
  explicit TcpCheck(const mortise::Setup& setup)
      : greeting(proxy_header(setup.config["proxy_protocol_config"]) +
                 mortise::read_payload(setup.config["send"])),
        expected(setup.config["receive"]) {}

  std::string greeting;
  mortise::ExpectedPayloads expected;
};

class TcpProbe final : public mortise::Probe<TcpCheck> {
  void on_start() override { send(settings().greeting); }

  void on_body(std::string_view so_far, bool /*end*/) override {
    if (settings().expected.are_in(so_far)) report(MT_PROBE_HEALTHY);
  }
};

}  // namespace

MORTISE_PLUGIN(.name = "tcp_health_check", .version = MORTISE_VERSION,
               .factories = {mortise::health_checker<TcpProbe>("envoy.health_checkers.tcp")})
