#pragma once

#include <memory>
#include <vector>

#include "io/workers.hpp"

namespace mortise::io {

/// One `T` on each worker, made, changed and destroyed there on the main thread's orders. This is
/// how state reaches workers without locks.
template <typename T>
class Slot {
 public:
  /// Each worker constructs its `T` from copies of the arguments.
  template <typename... Arguments>
  explicit Slot(Workers& workers, const Arguments&... arguments)
      : workers_(workers), cells_(std::make_shared<Cells>(workers.count())) {
    workers_.update([cells = cells_, arguments...] {
      (*cells)[Workers::index()] = std::make_unique<T>(arguments...);
    });
  }
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  ~Slot() {
    workers_.update([cells = cells_] { (*cells)[Workers::index()].reset(); });
  }

  /// [main] Calls `change(T&)` on every worker, as one of Workers' updates.
  template <typename Change>
  void update(const Change& change) {
    workers_.update([cells = cells_, change] { change(*(*cells)[Workers::index()]); });
  }

  /// Lets workers reach their `T`.
  class Handle {
   public:
    /// Null once the slot has gone.
    T* local() const { return (*cells_)[Workers::index()].get(); }

   private:
    friend Slot;
    std::shared_ptr<std::vector<std::unique_ptr<T>>> cells_;
  };

  Handle handle() const {
    Handle handle;
    handle.cells_ = cells_;
    return handle;
  }

 private:
  using Cells = std::vector<std::unique_ptr<T>>;

  Workers& workers_;
  std::shared_ptr<Cells> cells_;
};

}  // namespace mortise::io
