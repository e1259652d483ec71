#include "io/loop.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <chrono>

namespace mortise::io {
namespace {

template <typename Clock = std::chrono::steady_clock>
uint64_t read_clock() {
  return Clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

}  // namespace

void Mailbox::post(std::function<void()> work) {
  const std::scoped_lock lock(mutex_);
  if (!wakeup_) return;
  if (posted_.empty()) eventfd_write(wakeup_.get(), 1);
  posted_.push_back(std::move(work));
}

std::vector<std::function<void()>> Mailbox::take_all() {
  const std::scoped_lock lock(mutex_);
  eventfd_t count = 0;
  eventfd_read(wakeup_.get(), &count);
  return std::exchange(posted_, {});
}

void Mailbox::close() {
  std::vector<std::function<void()>> dropped;  // Destroyed after the lock is released.
  const std::scoped_lock lock(mutex_);
  wakeup_ = {};
  dropped.swap(posted_);
}

Loop::Loop(BackendKind kind)
    : backend_(kind == BackendKind::io_uring ? make_uring_backend() : make_epoll_backend()),
      now_us_(read_clock()),
      timers_(now()) {
  mailbox_->wakeup_ = Descriptor(check(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "eventfd"));
  mailbox_watch_ = backend_->watch(mailbox_->wakeup_.get(), Readiness::readable,
                                   Callback::to<&Loop::run_posted>(this));
  current_ = this;
}

Loop::~Loop() {
  finish_pending();
  mailbox_watch_.reset();
  mailbox_->close();
  backend_.reset();
  current_ = nullptr;
  free_spare_blocks();
}

uint64_t Loop::wall_time_us(uint64_t monotonic_us) {
  // Kept until the clock is set, so that one moment always has the same wall time.
  constexpr int64_t kTolerance = 2000;
  static constinit thread_local int64_t offset = 0;
  const auto current = static_cast<int64_t>(read_clock<std::chrono::system_clock>() - read_clock());
  if (std::abs(current - offset) > kTolerance) offset = current;
  return monotonic_us + offset;
}

void Loop::run() {
  now_us_ = read_clock();
  run_all_tasks();
  while (!stopping_) {
    std::optional<Millis> timeout = timers_.next_wakeup();
    if (timeout) *timeout -= std::min(*timeout, now());
    backend_->wait(timeout);
    now_us_ = read_clock();
    backend_->dispatch(Callback::to<&Loop::run_ready>(this));
    timers_.advance(now());
    run_all_tasks();
  }
  stopping_ = false;
}

void Loop::finish_pending() {
  do {
    run_all_tasks();
  } while (run_posted());
}

void Loop::run_ready() {
  while (const Task* task = ready_.pop_front()) task->work_();
}

void Loop::run_all_tasks() {
  run_ready();
  while (const Task* task = last_.pop_front()) {
    task->work_();
    run_ready();
  }
}

bool Loop::run_posted() {
  auto posted = mailbox_->take_all();
  for (std::function<void()>& work : posted) {
    std::exchange(work, nullptr)();
    run_ready();
  }
  return !posted.empty();
}

}  // namespace mortise::io
