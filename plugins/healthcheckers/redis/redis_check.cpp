// envoy.health_checkers.redis: PING, or else a test that a maintenance key does not exist.
#include <mortise/health_checker.hpp>
#include <mortise/resp.hpp>

namespace {

struct RedisCheck {
  explicit RedisCheck(const mortise::Setup& setup) {
    const std::string key = setup.config["key"].string();
    if (key.empty()) return;
    command = "*2\r\n$6\r\nEXISTS\r\n$" + std::to_string(key.size()) + "\r\n" + key + "\r\n";
    good_reply = ":0";
  }

  std::string command = "*1\r\n$4\r\nPING\r\n";
  std::string_view good_reply = "+PONG";
};

class RedisProbe final : public mortise::Probe<RedisCheck> {
  void on_start() override {
    std::string commands;
    if (const mt_cluster_facts* facts = mortise::services.cluster_facts->find(target().cluster)) {
      logs_in_ = mortise::resp::write_login(commands, mortise::view(facts->username),
                                            mortise::view(facts->password));
    }
    send(commands + settings().command);
  }

  void on_body(std::string_view so_far, bool /*end*/) override {
    // The answer to AUTH is passed over: if it mattered, the command fails too.
    if (logs_in_) mortise::take_until(so_far, '\n');
    const size_t end = so_far.find("\r\n");
    if (end == std::string_view::npos) return;
    report(so_far.substr(0, end) == settings().good_reply ? MT_PROBE_HEALTHY : MT_PROBE_UNHEALTHY);
  }

  bool logs_in_ = false;
};

}  // namespace

MORTISE_PLUGIN(.name = "redis_health_check", .version = MORTISE_VERSION,
               .factories = {mortise::health_checker<RedisProbe>(
                   "envoy.health_checkers.redis",
                   "type.googleapis.com/envoy.extensions.health_checkers.redis.v3.Redis")})
