#include "io/workers.hpp"

#include <pthread.h>

#include <future>
#include <optional>

#include "io/text.hpp"

namespace mortise::io {

Workers::Workers(size_t count, BackendKind kind) {
  try {
    while (threads_.size() < count) start_thread(kind);
  } catch (...) {
    stop();
    throw;
  }
}

Workers::~Workers() { stop(); }

void Workers::start_thread(BackendKind kind) {
  std::promise<std::shared_ptr<Mailbox>> started;
  auto mailbox = started.get_future();
  std::thread thread([kind, index = threads_.size(), started = std::move(started)]() mutable {
    index_ = index;
    pthread_setname_np(pthread_self(), concat("worker-", index).c_str());
    std::optional<Loop> loop;
    try {
      loop.emplace(kind);
    } catch (...) {
      return started.set_exception(std::current_exception());
    }
    started.set_value(loop->mailbox());
    loop->run();
  });
  threads_.push_back({std::move(thread), nullptr});
  threads_.back().mailbox = mailbox.get();
}

void Workers::stop() {
  send_updates();
  for (const Thread& worker : threads_) {
    if (worker.mailbox) worker.mailbox->post([] { Loop::current().stop(); });
  }
  for (Thread& worker : threads_) worker.thread.join();
}

void Workers::update(std::function<void()> on_worker) {
  updates_.push_back(std::move(on_worker));
  send_task_.schedule_last();
}

void Workers::when_updated(std::function<void()> done) {
  waiters_.push_back(std::move(done));
  send_task_.schedule_last();
}

void Workers::send_updates() {
  struct Batch {
    std::vector<std::function<void()>> updates;
    std::vector<std::function<void()>> waiters;

    ~Batch() {
      updates.clear();
      for (const auto& done : waiters) done();
    }
  };
  if (updates_.empty() && waiters_.empty()) return;
  auto batch = destroyed_on_this_thread(std::make_unique<Batch>());
  batch->updates.swap(updates_);
  batch->waiters.swap(waiters_);
  for (const Thread& worker : threads_) {
    worker.mailbox->post([batch] {
      for (const auto& update : batch->updates) update();
    });
  }
}

}  // namespace mortise::io
