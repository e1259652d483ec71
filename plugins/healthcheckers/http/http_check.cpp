// envoy.health_checkers.http: judges an endpoint by its answer to a request.
#include <algorithm>

#include <mortise/health_checker.hpp>

namespace {

using mortise::Config;
using mortise::services;

class Statuses {
 public:
  explicit Statuses(const Config& list) {
    for (const Config& range : list.items()) {
      const auto [start, end] =
          ranges_.emplace_back(range["start"].integer(), range["end"].integer());
      if (start < 100 || start >= end || end > 600) {
        range.reject("needs a start of at least 100, below an end of at most 600");
      }
    }
  }

  bool empty() const { return ranges_.empty(); }
  bool has(unsigned status) const {
    return std::ranges::any_of(
        ranges_, [&](const auto& range) { return range.first <= status && status < range.second; });
  }

 private:
  std::vector<std::pair<int64_t, int64_t>> ranges_;
};

mt_upstream_protocol read_protocol(const Config& field) {
  if (field.string() == "HTTP3") field.reject("a health check cannot use HTTP/3");
  return field.string() == "HTTP2" ? MT_UPSTREAM_HTTP2 : MT_UPSTREAM_HTTP1;
}

struct HttpCheck {
  explicit HttpCheck(const mortise::Setup& setup) : HttpCheck(setup.config) {}

  explicit HttpCheck(const Config& config)
      : protocol(read_protocol(config["codec_client_type"])),
        method(config["method"].string("GET")),
        host(config["host"].string()),
        path(config["path"].string()),
        body(mortise::read_payload(config["send"])),
        edits(services.header_edit->compile_lists(config["request_headers_to_remove"].raw(),
                                                  config["request_headers_to_add"].raw())),
        expected(config["expected_statuses"]),
        retriable(config["retriable_statuses"]),
        payloads(config["receive"]),
        searched_bytes(config["response_buffer_size"].integer(1024)),
        service_name(services.matcher->compile_string(config["service_name_matcher"].raw())) {
    if (searched_bytes == 0) searched_bytes = SIZE_MAX;
    const bool takes_body =
        method == "POST" || method == "PUT" || method == "PATCH" || method == "OPTIONS";
    if (!body.empty() && !takes_body) {
      config["send"].reject("needs a method of POST, PUT, PATCH or OPTIONS");
    }
  }

  mt_probe_result judge(mortise::Headers headers, std::string_view answer) const {
    if (!payloads.are_in(answer.substr(0, searched_bytes))) return MT_PROBE_UNHEALTHY;
    const unsigned status = headers.status();
    if (expected.empty() ? status != 200 : !expected.has(status)) {
      return retriable.has(status) ? MT_PROBE_DOUBTFUL : MT_PROBE_UNHEALTHY;
    }
    const mt_str name = mortise::str(headers["x-envoy-upstream-healthchecked-cluster"]);
    if (service_name && !services.matcher->string_matches(service_name, name)) {
      return MT_PROBE_UNHEALTHY;
    }
    return headers.get("x-envoy-degraded") ? MT_PROBE_DEGRADED : MT_PROBE_HEALTHY;
  }

  mt_upstream_protocol protocol;
  std::string method;
  std::string host;
  std::string path;
  std::string body;
  const mt_header_edits* edits;
  Statuses expected;
  Statuses retriable;
  mortise::ExpectedPayloads payloads;
  size_t searched_bytes;
  const mt_string_matcher* service_name;
};

class HttpProbe final : public mortise::Probe<HttpCheck> {
  void on_start() override {
    const HttpCheck& check = settings();
    const mortise::Headers headers = make_request(check.host);
    headers.set(MT_TOKEN_METHOD, check.method);
    headers.set(MT_TOKEN_PATH, check.path);
    if (!check.body.empty()) headers.set("content-length", mortise::Digits(check.body.size()));
    services.header_edit->apply(check.edits, raw(), headers.raw());
    send(check.protocol, headers, check.body);
  }

  void on_headers(mortise::Headers headers) override { response_ = headers; }

  void on_body(std::string_view so_far, bool end) override {
    if (end) report(settings().judge(response_, so_far));
  }

  mortise::Headers response_ = nullptr;
};

}  // namespace

MORTISE_PLUGIN(.name = "http_health_check", .version = MORTISE_VERSION,
               .factories = {mortise::health_checker<HttpProbe>("envoy.health_checkers.http")})
