// What a C++ filter can do to its stream. The headers in abi/ give the rules.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <utility>

#include "buffer.hpp"
#include "headers.hpp"
#include "plugin.hpp"

namespace mortise {

class Timer {
 public:
  Timer() = default;
  explicit Timer(mt_timer* timer) : timer_(timer) {}

  explicit operator bool() const { return timer_ != nullptr; }
  void start(std::chrono::milliseconds delay) const {
    services.timer->start(timer_, delay.count() < 0 ? 0 : delay.count());
  }
  void stop() const {
    if (timer_) services.timer->stop(timer_);
  }

 private:
  mt_timer* timer_ = nullptr;
};

/// The right to run one function on a stream's worker. Move it to any thread.
class Ticket {
 public:
  explicit Ticket(mt_ticket* ticket) : ticket_(ticket) {}

  /// `work` runs on the worker if the stream is still open, and is destroyed there either way.
  void post(std::function<void()> work) {
    if (!ticket_) return;
    auto* result = new std::function<void()>(std::move(work));
    services.post->post(ticket_.release(), result);
  }

 private:
  struct PostNothing {
    void operator()(mt_ticket* ticket) const { services.post->post(ticket, nullptr); }
  };
  std::unique_ptr<mt_ticket, PostNothing> ticket_;
};

struct Call {
  std::string_view cluster;
  Headers headers;  ///< From `make_headers`.
  std::string_view body = {};
  std::chrono::milliseconds timeout = {};
};

/// The base of every filter. Its functions may be used from any hook or callback, but not from the
/// constructor.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    for (Closure* closure = closures_; closure != nullptr;) {
      std::destroy_at(std::exchange(closure, closure->next));
    }
  }

  mt_filter* raw() const { return filter_; }

  Headers request_headers() const { return services.stream->headers(filter_, MT_REQUEST); }
  std::optional<Headers> response_headers() const {
    return present(services.stream->headers(filter_, MT_RESPONSE));
  }
  std::optional<Headers> trailers(mt_direction direction) const {
    return present(services.stream->trailers(filter_, direction));
  }
  std::optional<Headers> add_trailers(mt_direction direction) const {
    return present(services.stream->add_trailers(filter_, direction));
  }
  Headers make_headers() const { return mt_headers_create(filter_->arena, 8); }

  /// The body that this filter has kept back.
  Buffer kept(mt_direction direction) const { return services.stream->kept(filter_, direction); }
  void resume(mt_direction direction) const { services.stream->resume(filter_, direction); }

  /// Answers the request. It returns a verdict so that a hook can `return reply(...)`.
  mt_verdict reply(unsigned status, std::string_view body = {}, std::string_view details = {},
                   Headers headers = nullptr) const {
    const mt_reply reply{sizeof(mt_reply), status, str(body), str(details), headers.raw()};
    services.stream->reply(filter_, &reply);
    return MT_HOLD;
  }
  void reset(std::string_view details = {}) const { services.stream->reset(filter_, str(details)); }

  const mt_stream_info& info() const { return *services.stream->info(filter_); }

  std::optional<std::string_view> metadata(std::string_view space, std::string_view key) const {
    const mt_str value = services.stream->metadata(filter_, str(space), str(key));
    if (value.data == nullptr) return std::nullopt;
    return view(value);
  }
  void set_metadata(std::string_view space, std::string_view key, std::string_view value) const {
    services.stream->set_metadata(filter_, str(space), str(key), str(value));
  }

  /// A stopped timer that calls `on_fire()`.
  template <typename Function>
  Timer make_timer(Function on_fire) {
    auto fire = [](mt_filter* filter, void* function) noexcept {
      guard(filter, *static_cast<Function*>(function));
    };
    return Timer(services.timer->create(filter_, fire, keep(std::move(on_fire))));
  }

  /// Calls `on_done(const mt_call_result&)` once, unless the stream ends first. If the call cannot
  /// start, that happens before this function returns.
  template <typename Function>
  void call(const Call& call, Function on_done) {
    auto done = [](mt_filter* filter, void* function, const mt_call_result* result) noexcept {
      guard(filter, [&] { (*static_cast<Function*>(function))(*result); });
    };
    const mt_call_request request{sizeof(mt_call_request), str(call.cluster), call.headers.raw(),
                                  str(call.body), static_cast<uint64_t>(call.timeout.count())};
    Function* kept = keep(std::move(on_done));
    const mt_failure failure = services.http_call->call(filter_, &request, done, kept);
    if (failure == MT_FAILURE_NONE) return;
    const mt_call_result result{sizeof(mt_call_result), failure, 0, nullptr, {}};
    (*kept)(result);
  }

  Ticket make_ticket() const {
    auto arrive = [](mt_filter* filter, void* result) noexcept {
      const std::unique_ptr<std::function<void()>> work(
          static_cast<std::function<void()>*>(result));
      if (filter && work) guard(filter, *work);
    };
    return Ticket(services.post->ticket(filter_, arrive));
  }

  /// How a filter's `state` begins. The filter object follows.
  struct Status {
    bool constructed;
    bool failed;
  };

  /// Runs a filter's code. An exception becomes a 500, and the filter is not called again.
  template <typename Function>
  static void guard(mt_filter* filter, Function&& function) noexcept {
    Status& status = *static_cast<Status*>(filter->state);
    if (status.failed) return;
    try {
      function();
    } catch (...) {
      status.failed = true;
      log(MT_LOG_ERROR, "a filter threw: " + detail::current_error());
      const mt_reply reply{sizeof(mt_reply), 500, {}, str("filter_exception"), nullptr};
      services.stream->reply(filter, &reply);
    }
  }

  void attach(mt_filter* filter) { filter_ = filter; }

 private:
  struct Closure {
    virtual ~Closure() = default;
    Closure* next = nullptr;
  };

  /// Stores a callback in the arena, until the filter is destroyed.
  template <typename Function>
  Function* keep(Function function) {
    struct Holder final : Closure {
      explicit Holder(Function&& function) : function(std::move(function)) {}
      Function function;
    };
    static_assert(alignof(Holder) <= MT_ARENA_ALIGNMENT);
    auto* holder = new (mt_arena_alloc(filter_->arena, sizeof(Holder))) Holder(std::move(function));
    holder->next = std::exchange(closures_, holder);
    return &holder->function;
  }

  static std::optional<Headers> present(mt_headers* headers) {
    if (headers == nullptr) return std::nullopt;
    return headers;
  }

  mt_filter* filter_ = nullptr;
  Closure* closures_ = nullptr;
};

}  // namespace mortise
