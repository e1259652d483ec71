#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "io/loop.hpp"

namespace mortise::io {

/// The worker threads, as the main thread sees them.
class Workers {
 public:
  /// Starts the threads, each with its loop. Throws what making a loop throws.
  Workers(size_t count, BackendKind kind);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// Runs the updates that are queued, then stops the threads.
  ~Workers();

  size_t count() const { return threads_.size(); }

  /// The calling worker's number, from 0.
  static size_t index() { return index_; }

  /// Queues a function for every worker. All that are queued in one turn of the main loop run
  /// together and in order, with no traffic between them, so a worker sees all or none.
  void update(std::function<void()> on_worker);

  /// Runs `done` on the main thread once every worker has run the updates queued so far.
  void when_updated(std::function<void()> done);

 private:
  struct Thread {
    std::thread thread;
    std::shared_ptr<Mailbox> mailbox;
  };

  void start_thread(BackendKind kind);
  void send_updates();
  void stop();

  static inline constinit thread_local size_t index_ = 0;

  std::vector<Thread> threads_;
  std::vector<std::function<void()>> updates_;
  std::vector<std::function<void()>> waiters_;
  Task send_task_{Callback::to<&Workers::send_updates>(this)};
};

/// Shares an object with the workers, and destroys it on the calling thread whichever thread lets
/// go of it last. That thread's loop must outlive it.
template <typename T>
std::shared_ptr<T> destroyed_on_this_thread(std::unique_ptr<T> object) {
  auto destroy = [mailbox = Loop::current().mailbox()](T* doomed) {
    mailbox->post([doomed] { delete doomed; });
  };
  return {object.release(), std::move(destroy)};
}

}  // namespace mortise::io
