#pragma once

#include "config/runtime.hpp"
#include "http/observe/format.hpp"
#include "mortise/headers.hpp"
#include "plugin/builder.hpp"

namespace mortise::http {

/// What a connection manager, or a route in its place, says about traces.
struct TraceRules {
  struct CustomTag {
    std::string name;
    Format value;
    std::string fallback;
  };

  /// From either's `tracing`. `decorator` is a route's.
  explicit TraceRules(const config::Node& tracing, const config::Node& decorator = {});

  /// Client, random and overall sampling; or none, for a route that leaves them to the manager.
  std::optional<std::array<config::Fraction, 3>> sampling;
  std::vector<CustomTag> tags;
  std::optional<Format> operation;
  std::optional<Format> upstream_operation;
  std::string decorator;
  bool propagates_decorator;
};

/// A connection manager's `tracing`.
class Tracing {
 public:
  Tracing(const config::Node& tracing, std::string_view stat_prefix, bool outbound,
          bool router_wants_spans, plugin::Builder& builder);

  const plugin::Instance* tracer() const { return tracer_.get(); }

 private:
  friend class Trace;

  TraceReason decide(const StreamInfo& info, const TraceRules* route) const;
  /// Whether a request's own span stands for what the proxy sends.
  bool is_client() const { return outbound_ && !has_upstream_spans_; }

  TraceRules rules_;
  plugin::InstancePtr tracer_;  ///< Null if there is no provider, which leaves only the sampling.
  mt_tracer vtable_{};
  stats::Group stats_;
  size_t longest_path_;
  bool outbound_;
  bool has_upstream_spans_;
};

/// One request's spans. It lives in the stream's arena.
class Trace {
 public:
  /// Decides on sampling, marks that in the request's id, and starts the span. `route` may be null.
  Trace(const Tracing& tracing, StreamInfo& info, const TraceRules* route, plugin::Scope& scope);

  /// Passes the context on in a request that is about to be sent. Returns the attempt's own span,
  /// if it has one, for `end_attempt`.
  void* begin_attempt(mt_headers& request);
  void end_attempt(void* begun, const upstream::Pool& pool, unsigned status);
  void on_response(Headers response);
  void finish();

 private:
  class Tags;
  struct Attempt {
    mt_span* span;
    uint64_t started_us;
  };

  std::string_view name_operation();
  void add_request_tags(Tags& tags) const;
  void add_common_tags(Tags& tags, unsigned status) const;
  void report(const mt_span& span, std::string_view operation, bool is_client, uint64_t started_us,
              const Tags& tags);

  const Tracing& tracing_;
  StreamInfo& info_;
  const TraceRules* route_;
  plugin::Owner owner_{};
  mt_span* span_ = nullptr;
  std::string_view operation_;  ///< Empty if nothing has named the span.
  std::string_view authority_;  ///< As the client sent it.
};

}  // namespace mortise::http
