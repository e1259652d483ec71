// One plugin with a cluster type, a load balancer and a health checker, for a pool of processes
// that listen on neighbouring ports.
#include <mortise/health_checker.hpp>
#include <mortise/load_balancer.hpp>

namespace {

// The cluster type: an endpoint for each port. Its config is the whole Cluster.
struct PortRange {
  explicit PortRange(const mortise::Setup& setup) {
    const mortise::Config config = setup.config["cluster_type"]["typed_config"];
    const std::string host = config["host"].string("127.0.0.1");
    const int64_t first = config["first_port"].integer();
    const int64_t last = config["last_port"].integer();
    if (first < 1 || last < first || last > 65535) config.reject("needs first_port and last_port");
    for (int64_t port = first; port <= last; ++port) {
      addresses.push_back(host + ':' + std::to_string(port));
    }
  }

  std::vector<std::string> addresses;
};

// A type whose endpoints change would start a timer here, and publish again.
void discover(mt_owner* discovery) noexcept {
  const auto& addresses = static_cast<const PortRange*>(discovery->config)->addresses;
  std::vector<mt_endpoint> endpoints(addresses.size());
  std::vector<const mt_endpoint*> list(addresses.size());
  for (size_t i = 0; i < addresses.size(); ++i) {
    endpoints[i] = {.size = sizeof(mt_endpoint), .address = mortise::str(addresses[i])};
    list[i] = &endpoints[i];
  }
  const mt_assignment assignment{sizeof(mt_assignment), {list.data(), list.size()}};
  mortise::services.cluster->publish(discovery, &assignment);
}

constexpr mt_cluster_type kPortRange{.size = sizeof(mt_cluster_type), .start = discover};

// The balancer: fills each endpoint before it uses the next. It is given only healthy ones.
struct Capacity {
  explicit Capacity(const mortise::Setup& setup) : requests(setup.config["requests"].integer(1)) {}

  int64_t requests;
};

struct FillFirst {
  static constexpr bool kCountsRequests = true;

  FillFirst(const Capacity& capacity, mortise::Candidates candidates)
      : limit(capacity.requests), candidates(candidates) {}

  size_t pick(const mt_pick_request& request) const {
    for (size_t i = 0; i < candidates.size(); ++i) {
      if (mortise::active_requests(*candidates[i]) < limit) return i;
    }
    return request.hash % candidates.size();
  }

  int64_t limit;
  mortise::Candidates candidates;
};

// The health checker: a page must have exactly this text. The host owns the schedule.
struct Page {
  explicit Page(const mortise::Setup& setup)
      : path(setup.config["path"].string("/")), text(setup.config["text"].string()) {}

  std::string path;
  std::string text;
};

class PageProbe final : public mortise::Probe<Page> {
  void on_start() override {
    const mortise::Headers request = make_request("");
    request.set(":method", "GET");
    request.set(":path", settings().path);
    send(MT_UPSTREAM_HTTP1, request, "");
  }

  void on_body(std::string_view so_far, bool end) override {
    if (end) report(so_far == settings().text ? MT_PROBE_HEALTHY : MT_PROBE_UNHEALTHY);
  }
};

}  // namespace

MORTISE_PLUGIN(.name = "port_range", .version = "1.0.0",
               .factories = {
                   mortise::factory<PortRange>(MT_CLUSTER_TYPE, "examples.port_range",
                                               "type.googleapis.com/examples.PortRange",
                                               &kPortRange),
                   mortise::load_balancer<Capacity, FillFirst>(
                       "examples.fill_first", "type.googleapis.com/examples.FillFirst"),
                   mortise::health_checker<PageProbe>("examples.page",
                                                      "type.googleapis.com/examples.Page"),
               })
