#pragma once

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include <mortise/stream.hpp>

namespace scripted {

/// A thread of the plugin's own, which posts work back to streams.
class Courier {
 public:
  ~Courier() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    lock.unlock();
    changed_.notify_one();
    thread_.join();
  }

  /// Posts `work` once the file `gate` exists, or at once if `gate` is empty.
  void deliver(mortise::Ticket ticket, std::function<void()> work, std::string gate) {
    const std::scoped_lock lock(mutex_);
    parcels_.push_back({std::move(ticket), std::move(work), std::move(gate)});
    changed_.notify_one();
  }

 private:
  struct Parcel {
    mortise::Ticket ticket;
    std::function<void()> work;
    std::string gate;
  };

  void run() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      parcels_.remove_if([](Parcel& parcel) {
        if (!parcel.gate.empty() && access(parcel.gate.c_str(), F_OK) != 0) return false;
        parcel.ticket.post(std::move(parcel.work));
        return true;
      });
      changed_.wait_for(lock, std::chrono::milliseconds(parcels_.empty() ? 1000 : 2));
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Parcel> parcels_;
  bool stopping_ = false;
  std::thread thread_{[this] { run(); }};
};

}  // namespace scripted
