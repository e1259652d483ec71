// envoy.filters.network.tcp_proxy: joins each connection to one of its own to a cluster.
#include <xxhash.h>

#include <mortise/network_filter.hpp>

#include "settings.hpp"

namespace tcp_proxy {
namespace {

using mortise::Buffer;
using mortise::services;

/// The hash that Envoy gives a client, so that both pick the same endpoint. A Unix peer has none.
std::optional<uint64_t> hash_of_ip(std::string_view address) {
  const size_t colon = address.rfind(':');
  if (colon == std::string_view::npos || address.starts_with('/') || address.starts_with('@'))
    return std::nullopt;
  const std::string_view ip =
      address.starts_with('[') ? address.substr(1, colon - 2) : address.substr(0, colon);
  return XXH64(ip.data(), ip.size(), 0);
}

class TcpProxy : public mortise::NetworkFilter<ProxySettings> {
 public:
  void on_start() {
    settings().stats.connections.add();
    cluster_ = settings().choose_cluster();
    spare_ = make_buffer().raw();
    start_timers();
    if (settings().logs_on_start) log_now();
    pause(true);
    connect();
  }

  void on_data(Buffer input, bool end) {
    settings().stats.bytes_received.add(input.size());
    if (connected_) return send(input, end);
    Buffer(spare_).take(input);
    ended_early_ = end;
  }

  void on_writable() {
    note_activity();
    if (connected_) services.upstream->pause(upstream_, false);
  }

 private:
  static const mt_upstream_callbacks kCallbacks;

  static TcpProxy& of(mt_owner* filter) { return *mortise::Hosted<TcpProxy>::object(filter); }

  void start_timers() {
    if (settings().idle_timeout.count() != 0) {
      idle_timer_ = make_timer([this] { time_out(settings().stats.idle_timeouts); });
      note_activity();
    }
    if (const Millis lifetime = settings().choose_lifetime(); lifetime.count() != 0) {
      make_timer([this] {
        add_flag(MT_FLAG_DT);
        time_out(settings().stats.duration_timeouts);
      }).start(lifetime);
    }
    if (settings().log_interval.count() != 0) {
      log_timer_ = make_timer([this] {
        log_now();
        log_timer_.start(settings().log_interval);
      });
      log_timer_.start(settings().log_interval);
    }
  }

  void note_activity() const {
    if (idle_timer_) idle_timer_.start(settings().idle_timeout);
  }

  void time_out(const mortise::Counter& counter) const {
    counter.add();
    abort();
  }

  void connect() {
    const std::optional<uint64_t> hash = settings().hashes_source_ip
                                             ? hash_of_ip(mortise::view(info().client_address))
                                             : std::nullopt;
    const mt_upstream_options options{.size = sizeof(options),
                                      .cluster = mortise::str(cluster_),
                                      .callbacks = &kCallbacks,
                                      .is_attempt = true,
                                      .protocol = MT_UPSTREAM_BYTES,
                                      .hash = hash ? &*hash : nullptr,
                                      .previous = upstream_};
    const mt_part nothing{};
    mt_failure failure = MT_FAILURE_NONE;
    ++attempts_;
    if (mt_upstream* started = services.upstream->start(raw(), &options, &nothing, &failure)) {
      upstream_ = started;
    } else if (failure == MT_FAILURE_OVERFLOW) {
      try_again(failure);
    } else {
      give_up(failure);
    }
  }

  void on_connected() {
    connected_ = true;
    if (settings().logs_on_connected) log_now();
    pause(false);
    if (spare_->size != 0 || ended_early_) send(spare_, ended_early_);
  }

  void send(Buffer data, bool end) {
    note_activity();
    const mt_part part{.body = data.raw(), .end = end};
    if (services.upstream->send(upstream_, &part) || std::exchange(held_back_, true)) return;
    settings().stats.pauses.add();
    pause(true);
  }

  void on_upstream_writable() {
    if (!std::exchange(held_back_, false)) return;
    note_activity();
    settings().stats.resumptions.add();
    pause(false);
  }

  void on_upstream_data(const mt_part& part) {
    if (part.headers) on_connected();
    note_activity();
    const Buffer data = part.body ? part.body : spare_;
    if (data.empty() && !part.end) return;
    settings().stats.bytes_sent.add(data.size());
    if (!write(data, part.end)) services.upstream->pause(upstream_, true);
  }

  void on_upstream_failure(mt_failure failure) {
    if (connected_) return close();
    if (failure != MT_FAILURE_OVERFLOW) add_flag(MT_FLAG_UF);
    try_again(failure);
  }

  void try_again(mt_failure failure) {
    if (attempts_ >= settings().connect_attempts) return give_up(failure);
    make_timer([this] { connect(); }).start(settings().back_off.wait(attempts_ - 1));
  }

  void give_up(mt_failure failure) const {
    switch (failure) {
      case MT_FAILURE_NO_CLUSTER:
        settings().stats.no_route.add();
        add_flag(MT_FLAG_NC);
        break;
      case MT_FAILURE_NO_ENDPOINT:
      case MT_FAILURE_FORBIDDEN:
        add_flag(MT_FLAG_UH);
        break;
      case MT_FAILURE_DROPPED:
        add_flag(MT_FLAG_DO);
        break;
      default:
        add_flag(MT_FLAG_URX);
    }
    abort();
  }

  std::string_view cluster_;
  mt_upstream* upstream_ = nullptr;
  mt_buffer* spare_ = nullptr;  ///< What the client sent before the backend answered; then empty.
  mortise::Timer idle_timer_;
  mortise::Timer log_timer_;
  uint32_t attempts_ = 0;
  bool connected_ = false;
  bool ended_early_ = false;
  bool held_back_ = false;  ///< The client is paused because the backend is behind.
};

const mt_upstream_callbacks TcpProxy::kCallbacks = {
    .response = [](mt_owner* filter, void*,
                   const mt_part* part) noexcept { of(filter).on_upstream_data(*part); },
    .failed = [](mt_owner* filter, void*, mt_failure failure,
                 mt_str) noexcept { of(filter).on_upstream_failure(failure); },
    .writable = [](mt_owner* filter, void*) noexcept { of(filter).on_upstream_writable(); }};

}  // namespace
}  // namespace tcp_proxy

MORTISE_PLUGIN(.name = "tcp_proxy", .version = MORTISE_VERSION,
               .factories = {mortise::network_filter<tcp_proxy::TcpProxy>(
                   "envoy.filters.network.tcp_proxy",
                   "type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy")})
