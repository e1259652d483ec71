// What C++ code can do as an owner of pending work, and jobs. See abi/owner.h.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <new>
#include <utility>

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

/// The right to run one function on an owner's thread. Move it to any thread.
class Ticket {
 public:
  explicit Ticket(mt_ticket* ticket) : ticket_(ticket) {}

  /// `work` runs there if the owner has not ended, and is destroyed there either way.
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
  mt_upstream_protocol protocol = MT_UPSTREAM_DEFAULT;
};

/// The base of an object that lives in an owner's `state`. Its functions may be used from any hook
/// or callback, but not from the constructor.
class Owner {
 public:
  Owner() = default;
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() {
    for (Closure* closure = closures_; closure != nullptr;) {
      std::destroy_at(std::exchange(closure, closure->next));
    }
  }

  mt_owner* raw() const { return owner_; }

  Headers make_headers() const { return mt_headers_create(owner_->arena, 8); }

  /// A stopped timer that calls `on_fire()`.
  template <typename Function>
  Timer make_timer(Function on_fire) {
    auto fire = [](mt_owner* owner, void* function) noexcept {
      guard(owner, *static_cast<Function*>(function));
    };
    return Timer(services.timer->create(owner_, fire, keep(std::move(on_fire))));
  }

  /// Calls `on_done(const mt_call_result&)` once, unless the owner ends first. If the call cannot
  /// start, that happens before this function returns.
  template <typename Function>
  void call(const Call& call, Function on_done) {
    auto done = [](mt_owner* owner, void* function, const mt_call_result* result) noexcept {
      guard(owner, [&] { (*static_cast<Function*>(function))(*result); });
    };
    const mt_call_request request{sizeof(mt_call_request),
                                  str(call.cluster),
                                  call.headers.raw(),
                                  str(call.body),
                                  static_cast<uint64_t>(call.timeout.count()),
                                  call.protocol};
    Function* kept = keep(std::move(on_done));
    const mt_failure failure = services.http_call->call(owner_, &request, done, kept);
    if (failure == MT_FAILURE_NONE) return;
    const mt_call_result result{sizeof(mt_call_result), failure, 0, nullptr, {}, nullptr};
    (*kept)(result);
  }

  Ticket make_ticket() const {
    auto arrive = [](mt_owner* owner, void* result) noexcept {
      const std::unique_ptr<std::function<void()>> work(
          static_cast<std::function<void()>*>(result));
      if (owner && work) guard(owner, *work);
    };
    return Ticket(services.post->ticket(owner_, arrive));
  }

  /// How an owner's `state` begins. The object follows.
  struct Status {
    void (*on_exception)(mt_owner* owner);
    bool constructed;
    bool failed;
  };

  /// Runs an object's code. After an exception, it is not called again.
  template <typename Function>
  static void guard(mt_owner* owner, Function&& function) noexcept {
    Status& status = *static_cast<Status*>(owner->state);
    if (status.failed) return;
    try {
      function();
    } catch (...) {
      status.failed = true;
      log(MT_LOG_ERROR, "an exception escaped: " + detail::current_error());
      status.on_exception(owner);
    }
  }

  void attach(mt_owner* owner) { owner_ = owner; }

 private:
  struct Closure {
    virtual ~Closure() = default;
    Closure* next = nullptr;
  };

  /// Stores a callback in the arena, until the object is destroyed.
  template <typename Function>
  Function* keep(Function function) {
    struct Holder final : Closure {
      explicit Holder(Function&& function) : function(std::move(function)) {}
      Function function;
    };
    static_assert(alignof(Holder) <= MT_ARENA_ALIGNMENT);
    auto* holder = new (mt_arena_alloc(owner_->arena, sizeof(Holder))) Holder(std::move(function));
    holder->next = std::exchange(closures_, holder);
    return &holder->function;
  }

  mt_owner* owner_ = nullptr;
  Closure* closures_ = nullptr;
};

/// Keeps a `T` in an owner's `state`. `T` derives from Owner, and has a static `on_exception`.
template <typename T>
struct MORTISE_PRIVATE Hosted {
  static_assert(alignof(T) <= MT_ARENA_ALIGNMENT && sizeof(Owner::Status) <= MT_ARENA_ALIGNMENT);
  static constexpr size_t kStateSize = MT_ARENA_ALIGNMENT + sizeof(T);

  static T* object(mt_owner* owner) {
    return reinterpret_cast<T*>(static_cast<char*>(owner->state) + MT_ARENA_ALIGNMENT);
  }

  /// Constructs the object, and calls its `on_start` if it has one.
  template <typename... Arguments>
  static void start(mt_owner* owner, Arguments&&... arguments) noexcept {
    auto& status = *static_cast<Owner::Status*>(owner->state);
    status.on_exception = T::on_exception;
    Owner::guard(owner, [&] {
      if constexpr (sizeof...(arguments) == 0) {
        new (object(owner)) T;  // The state is already zero.
      } else {
        new (object(owner)) T(std::forward<Arguments>(arguments)...);
      }
      status.constructed = true;
      object(owner)->attach(owner);
      if constexpr (requires { &T::on_start; }) object(owner)->on_start();
    });
  }

  static void finish(mt_owner* owner) noexcept {
    if (static_cast<Owner::Status*>(owner->state)->constructed) std::destroy_at(object(owner));
  }
};

/// The base of work that goes on by itself. It begins in `on_start`, and is destroyed some time
/// after `end`. An exception ends it.
class Job : public Owner {
 public:
  static void on_exception(mt_owner* job) { services.job->end(job); }

  void end() const { services.job->end(raw()); }
};

/// Starts a `J`, which derives from Job, on this thread. The result is valid until the job is
/// destroyed, which is after the plugin has returned at the soonest. It is null if starting threw.
template <typename J, typename... Arguments>
MORTISE_PRIVATE J* start_job(mt_owner* parent, Arguments&&... arguments) {
  mt_owner* job = services.job->start(parent, Hosted<J>::kStateSize, Hosted<J>::finish);
  Hosted<J>::start(job, std::forward<Arguments>(arguments)...);
  return static_cast<Owner::Status*>(job->state)->failed ? nullptr : Hosted<J>::object(job);
}

}  // namespace mortise
