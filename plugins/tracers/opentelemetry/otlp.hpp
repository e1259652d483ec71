// OTLP's messages, in protobuf's wire format.
#pragma once

#include <map>
#include <string>

#include <mortise/tracer.hpp>

namespace opentelemetry {

using Attributes = std::map<std::string, std::string>;

struct Span : mt_span {
  mortise::SpanContext context;
  std::string_view trace_state;
  bool is_inert;  ///< The caller's context was malformed, so its headers pass untouched.
};

/// Appends one item of a ScopeSpans' `spans`.
void append_span(std::string& out, const Span& span, const mt_span_report& report);

/// An ExportTraceServiceRequest, of what `append_span` has written.
std::string export_request(const Attributes& resource, std::string_view spans);

}  // namespace opentelemetry
