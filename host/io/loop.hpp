#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "io/backend.hpp"
#include "io/timer_wheel.hpp"

namespace mortise::io {

class Task;

/// The way into a loop from other threads. It may outlive the loop, and then drops what it is
/// given.
class Mailbox {
 public:
  void post(std::function<void()> work);

 private:
  friend class Loop;
  std::vector<std::function<void()>> take_all();
  void close();

  std::mutex mutex_;
  std::vector<std::function<void()>> posted_;
  Descriptor wakeup_;
};

/// One thread's event loop. A turn waits, delivers completions and timers, and then runs the tasks
/// that asked to go last, which is when connections write.
class Loop {
 public:
  /// Becomes the calling thread's loop.
  explicit Loop(BackendKind kind);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  static Loop& current() { return *current_; }

  /// Runs until `stop`.
  void run();
  void stop() { stopping_ = true; }

  /// Runs the tasks that `Task::schedule` has queued, and those that they queue.
  void run_ready();

  /// Runs the tasks and posted work that are waiting, and what they add, without doing any I/O.
  void finish_pending();

  /// The monotonic clock, as read at the start of this turn.
  Millis now() const { return now_us_ / 1000; }
  uint64_t now_us() const { return now_us_; }
  /// Microseconds since 1970, at a time on the monotonic clock.
  static uint64_t wall_time_us(uint64_t monotonic_us);

  Backend& backend() { return *backend_; }
  const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }

 private:
  friend class Task;
  friend class Timer;

  void run_all_tasks();
  bool run_posted();

  static inline constinit thread_local Loop* current_ = nullptr;

  std::unique_ptr<Backend> backend_;
  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  Watch mailbox_watch_;
  uint64_t now_us_;
  TimerWheel timers_;
  List<Task> ready_;
  List<Task> last_;
  bool stopping_ = false;
};

/// Work that runs from the loop, with nothing else on the stack. Objects hand each other events by
/// scheduling tasks, which is why none is ever re-entered. Scheduling twice runs it once, and
/// destroying it cancels it.
class Task : public Linked<Task> {
 public:
  explicit Task(Callback work) : work_(work) {}

  /// Runs as soon as the current callback has returned.
  void schedule() {
    if (!linked()) Loop::current().ready_.push_back(*this);
  }

  /// Runs at the end of the turn.
  void schedule_last() {
    if (!linked()) Loop::current().last_.push_back(*this);
  }

 private:
  friend Loop;
  Callback work_;
};

/// Calls back once after a delay, unless it is stopped or destroyed first.
class Timer {
 public:
  explicit Timer(Callback on_expiry) : entry_(on_expiry) {}

  void start(Millis delay) {
    Loop& loop = Loop::current();
    // The clock is rounded down, so one more keeps the timer from firing early.
    loop.timers_.schedule(entry_, loop.now() + (delay < kForever ? delay + 1 : kForever));
  }

  /// For timeouts where 0 means none.
  void start_unless_zero(Millis delay) {
    if (delay != 0) start(delay);
  }

  void stop() { entry_.unlink(); }
  bool running() const { return entry_.linked(); }

 private:
  static constexpr Millis kForever = Millis{1} << 48;
  TimerWheel::Entry entry_;
};

}  // namespace mortise::io
