// Health checkers in C++. See abi/health_checker.h.
#pragma once

#include <algorithm>

#include "buffer.hpp"
#include "owner.hpp"

namespace mortise {

/// The base of one probe of one endpoint. It begins in `on_start`, and ends with `report` or at the
/// check's timeout. An exception counts as a bad answer.
template <typename S>
class Probe : public Owner {
 public:
  using Settings = S;

  static void on_exception(mt_owner* probe) { services.probe->report(probe, MT_PROBE_DOUBTFUL); }

  virtual ~Probe() = default;
  virtual void on_start() = 0;

  void begin(const mt_probe_target& target) {
    target_ = &target;
    on_start();
  }

 protected:
  const Settings& settings() const { return *static_cast<const Settings*>(raw()->config); }
  const mt_probe_target& target() const { return *target_; }

  void report(mt_probe_result result) const { services.probe->report(raw(), result); }

  /// Sends an HTTP request. If it fails, the endpoint is reported unreachable.
  void send(mt_upstream_protocol protocol, Headers headers, std::string_view body) {
    start(protocol, headers.raw(), body);
  }
  /// Sends bytes on a new connection. If that fails or closes before a report, the endpoint is
  /// reported unreachable.
  void send(std::string_view bytes) { start(MT_UPSTREAM_BYTES, nullptr, bytes); }

  /// The response's headers have come or, for bytes, the connection is open.
  virtual void on_headers(Headers /*headers*/) {}
  /// More has come. `so_far` is all of the body, up to its first `kMostKept` bytes.
  virtual void on_body(std::string_view /*so_far*/, bool /*end*/) {}

  /// Headers for an HTTP check. The authority is the endpoint's name for checks, or else
  /// `authority`, or else the cluster's name.
  Headers make_request(std::string_view authority) const {
    if (target().hostname.size != 0) authority = view(target().hostname);
    const Headers headers = make_headers();
    headers.set(MT_TOKEN_AUTHORITY, authority.empty() ? view(target().cluster) : authority);
    headers.set(MT_TOKEN_SCHEME, target().secure ? "https" : "http");
    headers.set("user-agent", "Envoy/HC");  // Backends know health checks by this.
    return headers;
  }

  static constexpr size_t kMostKept = size_t{1024} * 1024;

 private:
  void start(mt_upstream_protocol protocol, mt_headers* headers, std::string_view body) {
    static constexpr mt_upstream_callbacks kCallbacks{
        .response =
            [](mt_owner* probe, void* self, const mt_part* part) noexcept {
              guard(probe, [&] { static_cast<Probe*>(self)->receive(*part); });
            },
        .failed = [](mt_owner* probe, void*, mt_failure,
                     mt_str) noexcept { services.probe->report(probe, MT_PROBE_UNREACHABLE); },
        .writable = [](mt_owner*, void*) noexcept {}};
    const mt_upstream_options options{.size = sizeof(mt_upstream_options),
                                      .cluster = target().cluster,
                                      .callbacks = &kCallbacks,
                                      .argument = this,
                                      .protocol = protocol};
    mt_part part{.headers = headers, .end = protocol != MT_UPSTREAM_BYTES};
    if (!body.empty()) {
      part.body = services.buffer->create(raw()->arena);
      Buffer(part.body).append(body);
    }
    mt_failure failure = MT_FAILURE_NONE;
    if (!services.upstream->start(raw(), &options, &part, &failure)) report(MT_PROBE_UNREACHABLE);
  }

  void receive(const mt_part& part) {
    if (part.headers) {
      if (mt_status_is_interim(mt_headers_status(part.headers))) return;
      on_headers(part.headers);
    }
    if (part.body) {
      for (const mt_slice& slice : Buffer(part.body).slices()) {
        body_.append(slice.data, std::min<size_t>(slice.size, kMostKept - body_.size()));
      }
      Buffer(part.body).drain();
    }
    on_body(body_, part.end);
    if (part.end) report(MT_PROBE_UNREACHABLE);  // Only the first report acts.
  }

  const mt_probe_target* target_ = nullptr;
  std::string body_;
};

/// A factory for a checker whose probes are `P`, which derives from Probe.
template <typename P>
MORTISE_PRIVATE mt_factory health_checker(const char* name, const char* type_url = nullptr) {
  // Hosted would call `on_start` before the probe had its target.
  struct Holder : Owner {
    static void on_exception(mt_owner* owner) { P::on_exception(owner); }
    explicit Holder(const mt_probe_target* target) : target(target) {}
    void on_start() {
      probe.attach(raw());
      probe.begin(*target);
    }
    const mt_probe_target* target;
    P probe;
  };
  static constexpr mt_health_checker kChecker{
      .size = sizeof(mt_health_checker),
      .state_size = Hosted<Holder>::kStateSize,
      .start = [](mt_owner* probe,
                  const mt_probe_target* target) noexcept { Hosted<Holder>::start(probe, target); },
      .finish = Hosted<Holder>::finish};
  return factory<typename P::Settings>(MT_HEALTH_CHECKER, name, type_url, &kChecker);
}

/// The bytes of a HealthCheck.Payload, which may be unset.
inline std::string read_payload(const Config& payload) {
  const std::string hex = payload["text"].string();
  std::string bytes = payload["binary"].string();
  for (size_t i = 0; i < hex.size(); i += 2) {
    const char* pair = hex.data() + i;
    uint8_t byte = 0;
    if (i + 1 == hex.size() || std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) {
      payload["text"].reject("must be pairs of hexadecimal digits");
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

/// A list of payloads that an answer must hold in order, with anything between them.
class ExpectedPayloads {
 public:
  explicit ExpectedPayloads(const Config& list) {
    for (const Config& payload : list.items()) pieces_.push_back(read_payload(payload));
  }

  bool empty() const { return pieces_.empty(); }

  bool are_in(std::string_view answer) const {
    for (const std::string& piece : pieces_) {
      const size_t at = answer.find(piece);
      if (at == std::string_view::npos) return false;
      answer.remove_prefix(at + piece.size());
    }
    return true;
  }

 private:
  std::vector<std::string> pieces_;
};

}  // namespace mortise
