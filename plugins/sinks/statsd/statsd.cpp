// envoy.stat_sinks.statsd: stats as statsd's lines, over UDP or to a cluster over TCP.

#include <algorithm>
#include <span>

#include <mortise/buffer.hpp>
#include <mortise/owner.hpp>

namespace {

using mortise::services;

constexpr size_t kLargestDatagram = 1432;  // It crosses Ethernet in one piece.
constexpr uint64_t kMostTimings = 1000;    // For one histogram in one flush.
constexpr size_t kMostDeliveries = 4;
constexpr std::chrono::seconds kDeliveryTimeout{5};

struct Sink {
  explicit Sink(const mortise::Setup& setup)
      : prefix(setup.config["prefix"].string("envoy") + '.'),
        cluster(setup.config["tcp_cluster_name"].string()) {
    if (const mortise::Config address = setup.config["address"]) {
      socket = services.datagram->open(address.raw());
    }
  }

  std::string prefix;
  std::string cluster;
  mt_datagram_socket* socket = nullptr;
  size_t deliveries = 0;  ///< Those under way.
  mortise::Counter dropped{"statsd.dropped"};
};

/// One flush over TCP, on a connection of its own.
class Delivery : public mortise::Job {
 public:
  Delivery(Sink& sink, std::string lines) : sink_(sink), lines_(std::move(lines)) {
    ++sink_.deliveries;
  }
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;
  ~Delivery() {
    --sink_.deliveries;
    if (!connected_) sink_.dropped.add();
  }

  void on_start() {
    static constexpr mt_upstream_callbacks kCallbacks{
        .response =
            [](mt_owner* job, void* self, const mt_part* part) noexcept {
              static_cast<Delivery*>(self)->connected_ = true;
              if (part->body) mortise::Buffer(part->body).drain();
              if (part->end) services.job->end(job);
            },
        .failed = [](mt_owner* job, void*, mt_failure,
                     mt_str) noexcept { services.job->end(job); }};
    const mt_upstream_options options{.size = sizeof(mt_upstream_options),
                                      .cluster = mortise::str(sink_.cluster),
                                      .callbacks = &kCallbacks,
                                      .argument = this,
                                      .skip_status_stats = true,
                                      .protocol = MT_UPSTREAM_BYTES};
    const mortise::Buffer body = services.buffer->create(raw()->arena);
    body.append(std::exchange(lines_, {}));
    const mt_part all{.body = body.raw(), .end = true};
    mt_failure failure = MT_FAILURE_NONE;
    if (services.upstream->start(raw(), &options, &all, &failure) == nullptr) return end();
    make_timer([this] { end(); }).start(kDeliveryTimeout);
  }

 private:
  Sink& sink_;
  std::string lines_;
  bool connected_ = false;
};

void append_lines(std::string& out, std::string_view prefix, const mt_metric& metric) {
  auto add = [&](uint64_t value, std::string_view type) {
    out.append(prefix).append(mortise::view(metric.name)).append(":");
    out.append(mortise::Digits(value)).append(type).append("\n");
  };
  if (metric.kind == MT_METRIC_COUNTER) return add(metric.growth, "|c");
  if (metric.kind == MT_METRIC_GAUGE) return add(metric.value, "|g");

  const std::span bins(metric.bins, metric.bin_count);
  uint64_t total = 0;
  for (const mt_bin& bin : bins) total += bin.count;
  if (total == 0) return;
  // Taking values at even steps through the sorted whole keeps their quantiles.
  const uint64_t step = (total + kMostTimings - 1) / kMostTimings;
  const std::string type =
      step == 1 ? "|ms" : "|ms|@" + std::to_string(1 / static_cast<double>(step));
  uint64_t next = step / 2;
  uint64_t passed = 0;
  for (const mt_bin& bin : bins) {
    for (passed += bin.count; next < passed; next += step) add(bin.value, type);
  }
}

void send_datagrams(const Sink& sink, std::string_view lines) {
  while (!lines.empty()) {
    size_t end = lines.rfind('\n', kLargestDatagram);
    if (end == std::string_view::npos) end = lines.find('\n');
    if (!services.datagram->send(sink.socket, mortise::str(lines.substr(0, end)))) {
      sink.dropped.add();
    }
    lines.remove_prefix(end + 1);
  }
}

void flush(mt_owner* owner, const mt_metric* const* metrics, size_t count) noexcept {
  Sink& sink = *static_cast<Sink*>(owner->config);
  std::string lines;
  for (const mt_metric* metric : std::span(metrics, count)) {
    append_lines(lines, sink.prefix, *metric);
  }
  if (lines.empty()) return;
  if (sink.socket != nullptr) return send_datagrams(sink, lines);
  if (sink.deliveries >= kMostDeliveries) return sink.dropped.add();
  mortise::start_job<Delivery>(owner, sink, std::move(lines));
}

constexpr mt_stats_sink kSink{.size = sizeof(mt_stats_sink), .flush = flush};

}  // namespace

MORTISE_PLUGIN(.name = "statsd", .version = MORTISE_VERSION,
               .factories = {
                   mortise::factory<Sink>(MT_STATS_SINK, "envoy.stat_sinks.statsd",
                                          "type.googleapis.com/envoy.config.metrics.v3.StatsdSink",
                                          &kSink)})
