#include "b3.hpp"

namespace zipkin {
namespace {

using mortise::IdText;
using mortise::SpanContext;

/// `parent` may be empty.
void read_ids(Caller& caller, std::string_view trace, std::string_view id,
              std::string_view parent) {
  SpanContext context;
  caller.is_malformed |= !mortise::read_trace_id(trace, context) ||
                         !mortise::read_hex(id, context.id) ||
                         (!parent.empty() && !mortise::read_hex(parent, context.parent));
  caller.context = context;
}

/// TRACE-SPAN[-DECISION[-PARENT]], or DECISION alone.
Caller read_single(std::string_view text) {
  Caller caller{.uses_single_header = true};
  std::string_view decision = text;
  if (text.size() != 1) {
    const std::string_view trace = mortise::take_until(text, '-');
    const std::string_view id = mortise::take_until(text, '-');
    decision = mortise::take_until(text, '-');
    read_ids(caller, trace, id, text);
  }
  if (decision.empty()) return caller;
  caller.sampled = decision != "0";
  caller.is_malformed |= decision != "0" && decision != "1" && decision != "d";
  return caller;
}

}  // namespace

Caller read_b3(mortise::Headers request) {
  if (const auto single = request.get("b3")) return read_single(*single);
  Caller caller;
  if (const auto sampled = request.get("x-b3-sampled")) {
    caller.sampled = sampled == "1" || sampled == "true";
  }
  const auto trace = request.get("x-b3-traceid");
  const auto id = request.get("x-b3-spanid");
  if (trace && id) read_ids(caller, *trace, *id, request["x-b3-parentspanid"]);
  return caller;
}

void write_b3(mortise::Headers request, const SpanContext& context, bool sampled,
              bool single_header) {
  const std::string_view decision = sampled ? "1" : "0";
  if (single_header) {
    IdText text = trace_id_text(context);
    text.add("-").add(context.id).add("-").add(decision);
    if (context.parent != 0) text.add("-").add(context.parent);
    request.set("b3", text);
    return;
  }
  request.set("x-b3-traceid", trace_id_text(context));
  request.set("x-b3-spanid", IdText().add(context.id));
  if (context.parent != 0) request.set("x-b3-parentspanid", IdText().add(context.parent));
  request.set("x-b3-sampled", decision);
}

IdText trace_id_text(const SpanContext& context) {
  IdText text;
  if (context.trace_high != 0) text.add(context.trace_high);
  return text.add(context.trace_low);
}

}  // namespace zipkin
