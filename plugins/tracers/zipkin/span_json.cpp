#include "span_json.hpp"

#include <algorithm>
#include <span>

#include <mortise/utf8.hpp>

namespace zipkin {
namespace {

using mortise::view;

/// Writes an object, which it closes when it goes.
class Object {
 public:
  explicit Object(std::string& out) : out_(out) { out_ += '{'; }
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object() { out_ += '}'; }

  /// Starts a member, whose value the caller appends.
  std::string& member(std::string_view name) {
    if (out_.back() != '{') out_ += ',';
    quote(name);
    return out_ += ':';
  }

  void text(std::string_view name, std::string_view value) {
    member(name);
    quote(value);
  }

  void number(std::string_view name, uint64_t value) { member(name) += mortise::Digits(value); }

 private:
  void quote(std::string_view text) {
    out_ += '"';
    mortise::append_json_escaped(out_, text);
    out_ += '"';
  }

  std::string& out_;
};

void append_endpoint(std::string& out, std::string_view service_name, std::string_view address) {
  Object endpoint(out);
  if (!service_name.empty()) endpoint.text("serviceName", service_name);
  const size_t colon = address.rfind(':');
  if (colon == std::string_view::npos) return;
  const auto port = mortise::parse_number(address.substr(colon + 1));
  if (!port) return;
  if (address.starts_with('[')) {
    endpoint.text("ipv6", address.substr(1, colon - 2));
  } else {
    endpoint.text("ipv4", address.substr(0, colon));
  }
  endpoint.number("port", *port);
}

}  // namespace

void append_json(std::string& out, const Origin& origin, const Span& span,
                 const mt_span_report& report) {
  Object object(out);
  object.text("traceId", view(span.trace_id));
  object.text("id", mortise::IdText().add(span.context.id));
  if (span.context.parent != 0) object.text("parentId", mortise::IdText().add(span.context.parent));
  object.text("name", view(report.authority.size != 0 ? report.authority : report.operation));
  object.text("kind", report.is_client ? "CLIENT" : "SERVER");
  if (origin.shares_ids && !report.is_client) object.member("shared") += "true";
  object.number("timestamp", report.start_us);
  // Zipkin takes a duration of 0 as unknown.
  object.number("duration", std::max<uint64_t>(report.duration_us, 1));
  append_endpoint(object.member("localEndpoint"), origin.service_name, view(report.local_address));
  Object tags(object.member("tags"));
  for (const mt_tag& tag : std::span(report.tags, report.tag_count)) {
    tags.text(view(tag.name), view(tag.value));
  }
}

}  // namespace zipkin
