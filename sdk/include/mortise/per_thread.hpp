// State for each thread that goes with its owner, where a thread_local would pin the plugin.
#pragma once

#include <atomic>
#include <memory>
#include <thread>
#include <utility>

namespace mortise {

/// One `T` for each thread that asks. All are destroyed with this object, on whichever thread.
template <typename T>
class PerThread {
 public:
  PerThread() = default;
  PerThread(const PerThread&) = delete;
  PerThread& operator=(const PerThread&) = delete;
  ~PerThread() {
    for (Cell* cell = cells_.load(); cell != nullptr;) delete std::exchange(cell, cell->next);
  }

  /// It takes no lock, and allocates only the first time.
  T& local() const {
    const std::thread::id self = std::this_thread::get_id();
    for (Cell* cell = cells_.load(std::memory_order_acquire); cell != nullptr; cell = cell->next) {
      if (cell->thread == self) return *cell->value;
    }
    auto* cell = new Cell{self, cells_.load(), std::make_unique<T>()};
    while (!cells_.compare_exchange_weak(cell->next, cell)) {
    }
    return *cell->value;
  }

 private:
  struct Cell {
    std::thread::id thread;
    Cell* next;
    std::unique_ptr<T> value;  ///< Apart, since other threads read the cell as they pass.
  };

  mutable std::atomic<Cell*> cells_ = nullptr;
};

}  // namespace mortise
