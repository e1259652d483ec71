#include "mirror.hpp"

#include <algorithm>

#include "copies.hpp"

namespace router {

using mortise::Headers;
using mortise::services;

/// Sends one copy, and discards the response.
class Mirror : public mortise::Job {
 public:
  Mirror(Mirror*& place, std::chrono::milliseconds timeout)
      : place_(&place), timeout_(timeout.count() != 0 ? timeout : kLongestWait) {
    place = this;
  }
  ~Mirror() { leave(); }

  void open(std::string_view cluster, Headers headers, bool whole) {
    const mt_upstream_options options{
        .size = sizeof(options), .cluster = mortise::str(cluster), .callbacks = &kCallbacks};
    const mt_part first{.headers = copy_headers(headers, raw()->arena).raw(), .end = whole};
    mt_failure failure = MT_FAILURE_NONE;
    upstream_ = services.upstream->start(raw(), &options, &first, &failure);
    if (upstream_ == nullptr) return stop();
    if (whole) return go_on_alone();
    body_ = services.buffer->create(raw()->arena);
  }

  void send(const mt_part& part) {
    if (part.body) share_body(body_, part.body);
    if (blocked_) backlog_ += body_->size;
    if (backlog_ > kLargestBacklog) {
      services.upstream->note(upstream_, MT_EVENT_RETRY_OR_SHADOW_ABANDONED);
      return stop();
    }
    const mt_part copy{
        .body = part.body ? body_ : nullptr,
        .trailers = part.trailers ? copy_headers(part.trailers, raw()->arena).raw() : nullptr,
        .end = part.end};
    if (!services.upstream->send(upstream_, &copy)) blocked_ = true;
    if (part.end) go_on_alone();
  }

  void stop() {
    leave();
    end();
  }

 private:
  // A job must end, even where the route has no timeout.
  static constexpr std::chrono::minutes kLongestWait{5};
  static constexpr size_t kLargestBacklog = size_t{4} << 20;
  static const mt_upstream_callbacks kCallbacks;

  static Mirror& of(mt_owner* job) { return *mortise::Hosted<Mirror>::object(job); }

  void go_on_alone() {
    leave();
    make_timer([this] {
      services.upstream->cancel(upstream_, /*timed_out=*/true);
      stop();
    }).start(timeout_);
  }

  void leave() {
    if (place_) *std::exchange(place_, nullptr) = nullptr;
  }

  Mirror** place_;
  std::chrono::milliseconds timeout_;
  mt_upstream* upstream_ = nullptr;
  mt_buffer* body_ = nullptr;
  size_t backlog_ = 0;  ///< Bytes sent since the backend stopped taking them.
  bool blocked_ = false;
};

const mt_upstream_callbacks Mirror::kCallbacks = {
    .response =
        [](mt_owner* job, void*, const mt_part* part) noexcept {
          if (part->body) mortise::Buffer(part->body).drain();
          if (part->end) of(job).stop();
        },
    .failed = [](mt_owner* job, void*, mt_failure, mt_str) noexcept { of(job).stop(); },
    .writable =
        [](mt_owner* job, void*) noexcept {
          of(job).blocked_ = false;
          of(job).backlog_ = 0;
        }};

namespace {

/// Puts "-shadow" after the host, and before any port.
void mark_host(Headers request) {
  constexpr std::string_view kMark = "-shadow";
  const std::string_view authority = request[MT_TOKEN_AUTHORITY];
  const size_t colon = authority.ends_with(']') ? std::string_view::npos : authority.rfind(':');
  const std::string_view host = authority.substr(0, colon);
  const size_t size = authority.size() + kMark.size();
  char* const marked = static_cast<char*>(mt_arena_alloc(request.raw()->arena, size));
  char* next = marked;
  for (const std::string_view piece : {host, kMark, authority.substr(host.size())})
    next = std::ranges::copy(piece, next).out;
  request.set(MT_TOKEN_AUTHORITY, {marked, size});
}

/// Overrides the decision in whatever trace context the request carries.
void set_sampled(Headers request, bool sampled) {
  constexpr size_t kTraceparentSize = 55;
  if (request.get("x-b3-traceid")) {
    request.remove("x-b3-flags");
    request.set("x-b3-sampled", sampled ? "1" : "0");
  }
  if (const std::string_view parent = request[MT_TOKEN_TRACEPARENT];
      parent.size() == kTraceparentSize) {
    std::array<char, kTraceparentSize> changed{};
    std::ranges::copy(parent, changed.begin());
    changed.back() = sampled ? '1' : '0';
    request.set(MT_TOKEN_TRACEPARENT, {changed.data(), changed.size()});
  }
}

Headers headers_for(const MirrorPolicy& policy, mt_filter* filter,
                    const Mirrors::Request& request) {
  const Headers copy = copy_headers(request.headers, filter->arena);
  copy.set(MT_TOKEN_AUTHORITY, request.authority);
  if (policy.sampled) set_sampled(copy, *policy.sampled);
  services.header_edit->apply(policy.edits, filter, copy.raw());
  if (!policy.host.empty()) {
    copy.set(MT_TOKEN_AUTHORITY, policy.host);
  } else if (policy.marks_host) {
    mark_host(copy);
  }
  return copy;
}

}  // namespace

MirrorPolicy::MirrorPolicy(mortise::Config config)
    : cluster(config["cluster"].string()),
      cluster_header(config["cluster_header"].string()),
      fraction(services.environment->compile_fraction(config["runtime_fraction"].raw())),
      edits(services.header_edit->compile(config["request_headers_mutations"].raw())),
      host(config["host_rewrite_literal"].string()),
      marks_host(!config["disable_shadow_host_suffix_append"].boolean()) {
  if (cluster.empty() == cluster_header.empty())
    config.reject("set exactly one of cluster and cluster_header");
  if (const mortise::Config given = config["trace_sampled"]) sampled = given.boolean();
}

Mirrors::~Mirrors() {
  for (Mirror* mirror : unfinished_) {
    if (mirror) mirror->stop();
  }
}

void Mirrors::start(mt_filter* filter, std::span<const MirrorPolicy> policies,
                    const Request& request) {
  void* places = mt_arena_alloc(filter->arena, policies.size() * sizeof(void*));
  unfinished_ = {static_cast<Mirror**>(places), policies.size()};
  std::ranges::fill(unfinished_, nullptr);

  // One draw for all, so that a smaller fraction mirrors a subset of what a larger one does.
  const uint64_t draw = services.environment->random();
  for (size_t i = 0; i < policies.size(); ++i) {
    const MirrorPolicy& policy = policies[i];
    const std::string_view cluster =
        policy.cluster.empty() ? request.headers[policy.cluster_header] : policy.cluster;
    if (cluster.empty() || !services.environment->within(policy.fraction, draw)) continue;
    if (auto* mirror = mortise::start_job<Mirror>(filter, unfinished_[i], request.timeout))
      mirror->open(cluster, headers_for(policy, filter, request), request.end);
  }
}

void Mirrors::send(const mt_part& part) {
  for (Mirror* mirror : unfinished_) {
    if (mirror) mirror->send(part);
  }
}

}  // namespace router
