#include "otlp.hpp"

#include <endian.h>

#include <protozero/pbf_writer.hpp>
#include <span>

#include <mortise/utf8.hpp>

namespace opentelemetry {
namespace {

using mortise::view;
using protozero::pbf_writer;

// Field numbers, by message.
constexpr uint32_t kRequestResourceSpans = 1;
constexpr uint32_t kResourceSpansResource = 1;
constexpr uint32_t kResourceSpansScopeSpans = 2;
constexpr uint32_t kResourceAttributes = 1;
constexpr uint32_t kScopeSpansScope = 1;
constexpr uint32_t kScopeSpansSpans = 2;
constexpr uint32_t kScopeName = 1;
constexpr uint32_t kScopeVersion = 2;
constexpr uint32_t kSpanTraceId = 1;
constexpr uint32_t kSpanId = 2;
constexpr uint32_t kSpanTraceState = 3;
constexpr uint32_t kSpanParentId = 4;
constexpr uint32_t kSpanName = 5;
constexpr uint32_t kSpanKind = 6;
constexpr uint32_t kSpanStart = 7;
constexpr uint32_t kSpanEnd = 8;
constexpr uint32_t kSpanAttributes = 9;
constexpr uint32_t kSpanStatus = 15;
constexpr uint32_t kStatusCode = 3;
constexpr uint32_t kAttributeKey = 1;
constexpr uint32_t kAttributeValue = 2;
constexpr uint32_t kValueString = 1;

constexpr int32_t kKindServer = 2;
constexpr int32_t kKindClient = 3;
constexpr int32_t kCodeError = 2;

/// A collector refuses the whole of a report in which one string is not UTF-8.
void add_text(pbf_writer& message, uint32_t field, std::string_view text) {
  if (mortise::valid_utf8_size(text) == text.size()) {
    return message.add_string(field, text.data(), text.size());
  }
  std::string repaired;
  mortise::append_utf8(repaired, text);
  message.add_string(field, repaired);
}

template <typename... Numbers>
void add_id(pbf_writer& message, uint32_t field, Numbers... numbers) {
  const std::array<uint64_t, sizeof...(numbers)> bytes{htobe64(numbers)...};
  message.add_bytes(field, reinterpret_cast<const char*>(bytes.data()), sizeof(bytes));
}

void add_attribute(pbf_writer& message, uint32_t field, std::string_view key,
                   std::string_view text) {
  pbf_writer attribute(message, field);
  add_text(attribute, kAttributeKey, key);
  pbf_writer value(attribute, kAttributeValue);
  add_text(value, kValueString, text);
}

/// OpenTelemetry's conventions blame a client's span for any error, and a server's for its own.
bool marks_error(const mt_tag& tag, bool is_client) {
  const std::string_view value = view(tag.value);
  if (view(tag.name) == "http.status_code") {
    return mortise::parse_number(value) >= (is_client ? 400U : 500U);
  }
  if (view(tag.name) != "grpc.status_code") return false;
  if (is_client) return value != "0";
  return value == "2" || value == "4" || value == "12" || value == "13" || value == "14" ||
         value == "15";
}

}  // namespace

void append_span(std::string& out, const Span& span, const mt_span_report& report) {
  pbf_writer scope_spans(out);
  pbf_writer message(scope_spans, kScopeSpansSpans);
  add_id(message, kSpanTraceId, span.context.trace_high, span.context.trace_low);
  add_id(message, kSpanId, span.context.id);
  if (!span.trace_state.empty()) add_text(message, kSpanTraceState, span.trace_state);
  if (span.context.parent != 0) add_id(message, kSpanParentId, span.context.parent);
  add_text(message, kSpanName, view(report.operation));
  message.add_enum(kSpanKind, report.is_client ? kKindClient : kKindServer);
  message.add_fixed64(kSpanStart, report.start_us * 1000);
  message.add_fixed64(kSpanEnd, (report.start_us + report.duration_us) * 1000);
  bool failed = false;
  for (const mt_tag& tag : std::span(report.tags, report.tag_count)) {
    add_attribute(message, kSpanAttributes, view(tag.name), view(tag.value));
    failed |= marks_error(tag, report.is_client);
  }
  if (failed) pbf_writer(message, kSpanStatus).add_enum(kStatusCode, kCodeError);
}

std::string export_request(const Attributes& resource, std::string_view spans) {
  std::string scope;
  {
    pbf_writer scope_spans(scope);
    pbf_writer message(scope_spans, kScopeSpansScope);
    message.add_string(kScopeName, "envoy");
    message.add_string(kScopeVersion, MORTISE_VERSION);
  }
  std::string out;
  {
    pbf_writer request(out);
    pbf_writer resource_spans(request, kRequestResourceSpans);
    {
      pbf_writer message(resource_spans, kResourceSpansResource);
      for (const auto& [key, value] : resource) {
        add_attribute(message, kResourceAttributes, key, value);
      }
    }
    resource_spans.add_bytes_vectored(kResourceSpansScopeSpans, scope, spans);
  }
  return out;
}

}  // namespace opentelemetry
