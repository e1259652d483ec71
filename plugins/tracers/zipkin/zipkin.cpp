// envoy.tracers.zipkin: B3 headers, and spans posted to a collector as JSON.

#include <mortise/http_service.hpp>
#include <mortise/span_exporter.hpp>

#include "b3.hpp"
#include "span_json.hpp"

namespace zipkin {
namespace {

using mortise::Config;
using mortise::Headers;

mortise::HttpService read_collector(const Config& config) {
  const Config version = config["collector_endpoint_version"];
  if (version.string() != "HTTP_JSON") {
    (version ? version : config).reject("collector_endpoint_version must be HTTP_JSON");
  }
  mortise::HttpService collector;
  collector.cluster = config["collector_cluster"].string();
  collector.authority = config["collector_hostname"].string();
  collector.path = config["collector_endpoint"].string();
  // As in Envoy, this takes the place of the three fields above.
  if (const Config service = config["collector_service"]) return mortise::HttpService(service);
  if (collector.cluster.empty() || collector.path.empty()) {
    config.reject("needs collector_service, or collector_cluster and collector_endpoint");
  }
  return collector;
}

class Tracer final : public mortise::SpanExporter {
 public:
  using Span = zipkin::Span;

  explicit Tracer(const mortise::Setup& setup)
      : SpanExporter("tracing.zipkin.", kDefaultCapacity),
        collector_(read_collector(setup.config)),
        origin_{std::string(mortise::view(mortise::services.environment->node()->cluster)),
                setup.config["shared_span_context"].boolean(true)},
        long_trace_ids_(setup.config["trace_id_128bit"].boolean()),
        speaks_w3c_(setup.config["trace_context_option"].string("USE_B3") != "USE_B3") {
    if (collector_.timeout.count() == 0) {
      collector_.timeout = std::chrono::milliseconds(setting("request_timeout", 5000));
    }
  }

  void begin(Span& span, const mt_span_start& start) const {
    if (start.parent != nullptr) {
      span = *static_cast<const Span*>(start.parent);
      span.context.parent = std::exchange(span.context.id, mortise::new_trace_number());
      return;
    }
    const Caller caller = read_caller(const_cast<mt_headers*>(start.request));
    span.is_inert = caller.is_malformed;
    if (span.is_inert) return;
    span.sampled = caller.sampled.value_or(start.sampled);
    span.uses_single_header = caller.uses_single_header;
    span.context = caller.context ? *caller.context : new_trace();
    if (caller.context && (start.is_client || !origin_.shares_ids)) {
      span.context.parent = std::exchange(span.context.id, mortise::new_trace_number());
    }
    span.trace_id = mt_arena_copy(start.arena, mortise::str(trace_id_text(span.context)));
  }

  void inject(const Span& span, Headers request) const {
    if (span.is_inert) return;
    write_b3(request, span.context, span.sampled, span.uses_single_header);
    if (speaks_w3c_) {
      request.set(MT_TOKEN_TRACEPARENT, mortise::Traceparent{span.context, span.sampled}.text());
    }
  }

  void finish(mt_owner* owner, const Span& span, const mt_span_report& report) {
    submit(owner, [&](std::string& out) {
      out += ',';
      append_json(out, origin_, span, report);
    });
  }

 private:
  Caller read_caller(Headers request) const {
    const Caller caller = read_b3(request);
    if (!speaks_w3c_ || caller.context) return caller;
    const auto w3c = mortise::Traceparent::parse(request[MT_TOKEN_TRACEPARENT]);
    return w3c ? Caller{w3c->context, caller.sampled.value_or(w3c->sampled)} : caller;
  }

  mortise::SpanContext new_trace() const {
    const uint64_t id = mortise::new_trace_number();
    return {long_trace_ids_ ? mortise::new_trace_number() : 0, id, id};
  }

  void send(mortise::Job& report, std::string spans) override {
    spans.front() = '[';  // In place of the first span's comma.
    spans += ']';
    collector_.post(report, "application/json", spans,
                    [this, &report](const mt_call_result& result) {
                      counter_for(result).add();
                      report.end();
                    });
  }

  const mortise::Counter& counter_for(const mt_call_result& result) const {
    if (result.failure == MT_FAILURE_NO_CLUSTER) return reports_skipped_;
    if (result.failure != MT_FAILURE_NONE) return reports_failed_;
    return result.status == 202 ? reports_sent_ : reports_dropped_;
  }

  mortise::HttpService collector_;
  const Origin origin_;
  const bool long_trace_ids_;
  const bool speaks_w3c_;
  const mortise::Counter reports_sent_{"tracing.zipkin.reports_sent"};
  const mortise::Counter reports_dropped_{"tracing.zipkin.reports_dropped"};
  const mortise::Counter reports_failed_{"tracing.zipkin.reports_failed"};
  const mortise::Counter reports_skipped_{"tracing.zipkin.reports_skipped_no_cluster"};
};

}  // namespace
}  // namespace zipkin

MORTISE_PLUGIN(.name = "zipkin", .version = MORTISE_VERSION,
               .factories = {mortise::tracer_factory<zipkin::Tracer>(
                   "envoy.tracers.zipkin",
                   "type.googleapis.com/envoy.config.trace.v3.ZipkinConfig")})
