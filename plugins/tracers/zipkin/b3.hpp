// B3, the headers that carry Zipkin's trace context.
#pragma once

#include <optional>

#include <mortise/tracer.hpp>

namespace zipkin {

/// What a request's headers say of its trace.
struct Caller {
  std::optional<mortise::SpanContext> context;
  std::optional<bool> sampled;
  bool uses_single_header = false;
  bool is_malformed = false;
};

Caller read_b3(mortise::Headers request);

void write_b3(mortise::Headers request, const mortise::SpanContext& context, bool sampled,
              bool single_header);

/// 16 digits, or 32 if the id needs them.
mortise::IdText trace_id_text(const mortise::SpanContext& context);

}  // namespace zipkin
