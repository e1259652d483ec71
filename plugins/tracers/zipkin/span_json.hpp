// A span in version 2 of Zipkin's JSON.
#pragma once

#include <string>

#include <mortise/tracer.hpp>

namespace zipkin {

struct Span : mt_span {
  mortise::SpanContext context;
  bool uses_single_header;
  bool is_inert;  ///< The caller's context was malformed, so its headers pass untouched.
};

/// What all of a tracer's spans have in common.
struct Origin {
  std::string service_name;
  bool shares_ids;  ///< A server's span has its caller's id.
};

void append_json(std::string& out, const Origin& origin, const Span& span,
                 const mt_span_report& report);

}  // namespace zipkin
