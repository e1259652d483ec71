// The services that send requests to clusters.
#include "http/services.hpp"
#include "http/stream.hpp"
#include "upstream/request.hpp"

namespace mortise::http {
namespace {

/// A request that a filter has sent.
class Outgoing : public Stream::Errand, protected upstream::Request::Listener {
 public:
  Outgoing(FilterSlot& filter, void* argument, bool count_status)
      : request(filter.stream->arena(), *this, count_status),
        filter_(filter),
        argument_(argument) {}

  mt_failure start(std::string_view cluster_name, const mt_part& first) {
    Stream& stream = *filter_.stream;
    if (stream.is_over() || first.headers == nullptr) return MT_FAILURE_INVALID_REQUEST;
    upstream::WorkerCluster* cluster = stream.config()->get().clusters.local().find(cluster_name);
    if (cluster == nullptr) return MT_FAILURE_NO_CLUSTER;
    upstream::Pool* pool = cluster->pick(first.headers, stream.info().protocol);
    if (pool == nullptr) return MT_FAILURE_NO_ENDPOINT;
    if (!request.start(*pool, first)) return MT_FAILURE_OVERFLOW;
    stream.add_errand(*this);
    return MT_FAILURE_NONE;
  }

  void cancel() override { request.cancel(); }

  upstream::Request request;

 protected:
  ~Outgoing() = default;

  FilterSlot& filter_;
  void* argument_;
};

/// Hands the response to the filter as it arrives.
class Streamed final : public Outgoing {
 public:
  Streamed(FilterSlot& filter, const mt_upstream_options& options)
      : Outgoing(filter, options.argument, !options.skip_status_stats),
        callbacks_(*options.callbacks) {}

  static upstream::Request& of(mt_upstream* handle) {
    return reinterpret_cast<Streamed*>(handle)->request;
  }

 private:
  void on_response(const mt_part& part) override {
    if (callbacks_.response) callbacks_.response(&filter_, argument_, &part);
  }
  void on_failure(mt_failure failure, std::string_view details) override {
    if (callbacks_.failed) callbacks_.failed(&filter_, argument_, failure, str(details));
  }
  void on_writable() override {
    if (callbacks_.writable) callbacks_.writable(&filter_, argument_);
  }

  const mt_upstream_callbacks& callbacks_;
};

/// Hands the response to the filter when it is whole.
class Call final : public Outgoing {
 public:
  Call(FilterSlot& filter, mt_call_callback done, void* argument)
      : Outgoing(filter, argument, /*count_status=*/true), done_(done) {}

  io::Timer timeout{io::Callback::to<&Call::on_timeout>(this)};

 private:
  void on_response(const mt_part& part) override {
    if (part.headers && mt_status_is_interim(mt_headers_status(part.headers))) return;
    response_.add(part);
    if (response_.body.size > filter_.stream->buffer_limit()) {
      request.cancel();
      response_.clear();
      complete({.failure = MT_FAILURE_TOO_LARGE});
    } else if (response_.end) {
      complete({.status = mt_headers_status(response_.headers),
                .headers = response_.headers,
                .body = str(response_.body.linearize())});
    }
  }
  void on_failure(mt_failure failure, std::string_view /*details*/) override {
    complete({.failure = failure});
  }
  void on_writable() override {}

  void on_timeout() {
    request.cancel(/*timed_out=*/true);
    complete({.failure = MT_FAILURE_TIMEOUT});
  }

  void complete(mt_call_result result) {
    timeout.stop();
    result.size = sizeof(result);
    if (done_) done_(&filter_, argument_, filter_.stream->arena().make<mt_call_result>(result));
  }

  mt_call_callback done_;
  net::Parcel response_;
};

mt_upstream* start_streamed(mt_filter* handle, const mt_upstream_options* given,
                            const mt_part* first, mt_failure* failure) {
  FilterSlot& filter = FilterSlot::from(handle);
  const mt_upstream_options options = plugin::read_sized(given);
  auto* outgoing = filter.stream->arena().make<Streamed>(filter, options);
  *failure = outgoing->start(view(options.cluster), *first);
  return *failure == MT_FAILURE_NONE ? reinterpret_cast<mt_upstream*>(outgoing) : nullptr;
}

mt_failure start_call(mt_filter* handle, const mt_call_request* given, mt_call_callback done,
                      void* argument) {
  constexpr io::Millis kDefaultTimeout = 15'000;
  FilterSlot& filter = FilterSlot::from(handle);
  const mt_call_request request = plugin::read_sized(given);
  const Headers headers = request.headers ? request.headers : mt_headers_create(filter.arena, 6);
  if (!headers.get(MT_TOKEN_METHOD)) headers.set(MT_TOKEN_METHOD, "GET");
  if (!headers.get(MT_TOKEN_PATH)) headers.set(MT_TOKEN_PATH, "/");
  if (!headers.get(MT_TOKEN_SCHEME)) headers.set(MT_TOKEN_SCHEME, "http");
  if (!headers.get(MT_TOKEN_AUTHORITY)) {
    headers.set(MT_TOKEN_AUTHORITY, headers.get(MT_TOKEN_HOST).value_or(view(request.cluster)));
  }
  net::Parcel message{.headers = headers.raw(), .end = true};
  message.body.append(view(request.body));
  correct_length(message);

  auto* call = filter.stream->arena().make<Call>(filter, done, argument);
  const mt_failure failure = call->start(view(request.cluster), message.part());
  if (failure == MT_FAILURE_NONE)
    call->timeout.start(request.timeout_ms ? request.timeout_ms : kDefaultTimeout);
  return failure;
}

}  // namespace

const mt_upstream_service kUpstreamService{
    .size = sizeof(mt_upstream_service),
    .start = start_streamed,
    .send = [](mt_upstream* handle,
               const mt_part* part) { return Streamed::of(handle).send(*part); },
    .pause = [](mt_upstream* handle, bool paused) { Streamed::of(handle).set_paused(paused); },
    .cancel = [](mt_upstream* handle, bool timed_out) { Streamed::of(handle).cancel(timed_out); },
};

const mt_http_call_service kHttpCallService{.size = sizeof(mt_http_call_service),
                                            .call = start_call};

}  // namespace mortise::http
