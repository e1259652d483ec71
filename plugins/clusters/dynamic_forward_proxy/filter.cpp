// envoy.filters.http.dynamic_forward_proxy: holds a request until its host has been resolved.
#include <algorithm>

#include <mortise/filter.hpp>
#include <mortise/host_port.hpp>

#include "cluster.hpp"

namespace forward_proxy {
namespace {

using mortise::Config;
using mortise::HostPort;
using mortise::services;
using mortise::view;

Config cache_config(Config filter) {
  if (!filter["dns_cache_config"])
    filter.reject("needs dns_cache_config; sub-clusters are not supported");
  return filter["dns_cache_config"];
}

struct FilterSettings : DnsCache::User {
  explicit FilterSettings(const mortise::Setup& setup) : User(cache_config(setup.config)) {}
};

struct HostRewrite {
  explicit HostRewrite(const mortise::Setup& setup)
      : literal(setup.config["host_rewrite_literal"].string()),
        header(setup.config["host_rewrite_header"].string()) {
    std::ranges::transform(header, header.begin(), mt_lower);
  }

  void apply(mortise::Headers request) const {
    const std::string_view host = header.empty() ? literal : request[header];
    if (!host.empty()) request.set(MT_TOKEN_AUTHORITY, host);
  }

  std::string literal;
  std::string header;
};

/// A worker's question to the main thread.
struct Question {
  std::string host;
  mortise::Ticket ticket;
  std::function<void(const EntryPtr&)> on_answer;  ///< For the worker to run.
};

void answer(mt_owner* background, void* argument) noexcept {
  const std::shared_ptr<Question> question(static_cast<Question*>(argument));
  if (background == nullptr) return;
  static_cast<const FilterSettings*>(background->config)
      ->resolve(background, question->host, [question](const EntryPtr& entry) {
        question->ticket.post([entry, on_answer = question->on_answer] { on_answer(entry); });
      });
}

class ForwardProxy : public mortise::Filter<FilterSettings, HostRewrite> {
 public:
  ~ForwardProxy() { stop_waiting(); }

  mt_verdict on_request_headers(mortise::Headers request, bool /*end*/) {
    const mt_route* route = services.route->route(raw());
    if (route == nullptr || route->action != MT_ROUTE_FORWARD) return MT_CONTINUE;
    const mt_cluster_facts* cluster = mortise::services.cluster_facts->find(route->cluster);
    if (cluster == nullptr || view(cluster->type) != kClusterName) return MT_CONTINUE;
    const uint16_t default_port = cluster->secure ? 443 : 80;
    if (const HostRewrite* rewrite = route_settings()) rewrite->apply(request);

    std::optional<HostPort> target = HostPort::parse(request[MT_TOKEN_AUTHORITY]);
    if (target && target->port == 0) target->port = default_port;
    HostPort::Room room;
    const std::string_view host = target ? target->write(room) : "";
    if (host.empty()) return fail_resolution();
    std::transform(host.begin(), host.end(), room.begin(), mt_lower);

    if (const Entry* entry = settings().cache().find(host)) return use(*entry);
    return ask(std::string(host));
  }

 private:
  mt_verdict ask(const std::string& host) {
    if (!settings().cache().begin_waiting()) {
      return reply(503, "Dynamic forward proxy pending request overflow",
                   "dynamic_forward_proxy_pending_request_overflow");
    }
    waits_at_ = &settings().cache();
    auto on_answer = [this, host](const EntryPtr& entry) {
      stop_waiting();
      if (entry == nullptr) {
        reply(503, "DNS cache overflow", "dns_cache_overflow");
        return;
      }
      settings().cache().remember(host, entry);
      if (use(*entry) == MT_CONTINUE) resume(MT_REQUEST);
    };
    services.post->post_to_main(raw(), answer, new Question{host, make_ticket(), on_answer});
    return MT_HOLD;
  }

  mt_verdict use(const Entry& entry) const {
    if (entry.address.empty()) return fail_resolution();
    set_metadata(kMetadataSpace, kAddressKey, entry.address);
    return MT_CONTINUE;
  }

  mt_verdict fail_resolution() const {
    add_flag(MT_FLAG_DF);
    return reply(503, "DNS resolution failure", "dns_resolution_failure");
  }

  void stop_waiting() {
    if (waits_at_) std::exchange(waits_at_, nullptr)->end_waiting();
  }

  DnsCache* waits_at_ = nullptr;
};

constexpr const char* kName = "envoy.filters.http.dynamic_forward_proxy";
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.filters.http.dynamic_forward_proxy.v3.FilterConfig";
constexpr const char* kRouteType =
    "type.googleapis.com/envoy.extensions.filters.http.dynamic_forward_proxy.v3.PerRouteConfig";

std::vector<mt_factory> factories() {
  return {cluster_factory(), mortise::http_filter<ForwardProxy>(kName, kType),
          mortise::http_filter_route<ForwardProxy>(kName, kRouteType)};
}

}  // namespace
}  // namespace forward_proxy

MORTISE_PLUGIN(.name = "dynamic_forward_proxy", .version = MORTISE_VERSION,
               .factories = forward_proxy::factories())
