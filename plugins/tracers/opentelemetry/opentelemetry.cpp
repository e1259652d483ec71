// envoy.tracers.opentelemetry: W3C's trace context, and OTLP over gRPC or HTTP.

#include <mortise/grpc.hpp>
#include <mortise/http_service.hpp>
#include <mortise/span_exporter.hpp>

#include "settings.hpp"

namespace opentelemetry {
namespace {

using mortise::Config;
using mortise::Headers;
using mortise::new_trace_number;

constexpr std::string_view kExport = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
constexpr int64_t kLargestCache = 1'000'000;

size_t read_capacity(const Config& size) {
  const int64_t capacity = size.integer(mortise::SpanExporter::kDefaultCapacity);
  if (capacity < 1 || capacity > kLargestCache) size.reject("must be from 1 to 1,000,000");
  return capacity;
}

class Tracer final : public mortise::SpanExporter {
 public:
  using Span = opentelemetry::Span;

  explicit Tracer(const mortise::Setup& setup)
      : SpanExporter("tracing.opentelemetry.", read_capacity(setup.config["max_cache_size"])),
        resource_(read_resource(setup.config)),
        sampler_(setup.config["sampler"]) {
    if (const Config service = setup.config["grpc_service"]) grpc_.emplace(service);
    if (const Config service = setup.config["http_service"]) http_.emplace(service);
    if (grpc_ && http_) setup.config.reject("has both grpc_service and http_service: choose one");
  }

  void begin(Span& span, const mt_span_start& start) const {
    if (start.parent != nullptr) {
      span = *static_cast<const Span*>(start.parent);
      span.context.parent = std::exchange(span.context.id, new_trace_number());
      return;
    }
    const Headers request = const_cast<mt_headers*>(start.request);
    std::optional<bool> by_caller;
    if (const auto header = request.get(MT_TOKEN_TRACEPARENT)) {
      const auto caller = mortise::Traceparent::parse(*header);
      span.is_inert = !caller;
      if (!caller) return;
      span.context = caller->context;
      span.trace_state = request["tracestate"];
      by_caller = caller->sampled;
    } else {
      span.context = {new_trace_number(), new_trace_number()};
    }
    span.context.parent = std::exchange(span.context.id, new_trace_number());
    span.sampled = sampler_.samples(span.context, by_caller, start.sampled);
    mortise::IdText trace_id;
    trace_id.add(span.context.trace_high).add(span.context.trace_low);
    span.trace_id = mt_arena_copy(start.arena, mortise::str(trace_id));
  }

  static void inject(const Span& span, Headers request) {
    if (span.is_inert) return;
    request.set(MT_TOKEN_TRACEPARENT, mortise::Traceparent{span.context, span.sampled}.text());
    // A caller's state passes as it came, unless it came without the trace that it belongs to.
    if (span.trace_state.empty()) request.set("tracestate", "");
  }

  void finish(mt_owner* owner, const Span& span, const mt_span_report& report) {
    if (grpc_ || http_) submit(owner, [&](std::string& out) { append_span(out, span, report); });
  }

 private:
  void send(mortise::Job& report, std::string spans) override {
    const std::string request = export_request(resource_, spans);
    auto conclude = [this, &report](bool accepted) {
      (accepted ? reports_sent_ : reports_failed_).add();
      report.end();
    };
    if (grpc_) {
      grpc_->call(report, kExport, request, [conclude](const mortise::grpc::Reply& reply) {
        conclude(reply.status == mortise::grpc::Status::ok);
      });
    } else if (http_) {
      http_->post(report, "application/x-protobuf", request,
                  [conclude](const mt_call_result& result) { conclude(result.status / 100 == 2); });
    }
  }

  const Attributes resource_;
  const Sampler sampler_;
  std::optional<mortise::grpc::Service> grpc_;
  std::optional<mortise::HttpService> http_;
  const mortise::Counter reports_sent_{"tracing.opentelemetry.reports_sent"};
  const mortise::Counter reports_failed_{"tracing.opentelemetry.reports_failed"};
};

}  // namespace
}  // namespace opentelemetry

MORTISE_PLUGIN(.name = "opentelemetry", .version = MORTISE_VERSION,
               .factories = {mortise::tracer_factory<opentelemetry::Tracer>(
                   "envoy.tracers.opentelemetry",
                   "type.googleapis.com/envoy.config.trace.v3.OpenTelemetryConfig")})
