#pragma once

#include <future>
#include <memory>

#include "io/loop.hpp"

namespace mortise::io {

/// Runs `work(answer)` on another thread's loop, and blocks until it calls `answer(Result)`, at
/// once or later, or throws. The loop must keep running meanwhile.
template <typename Result, typename Work>
Result ask(Mailbox& loop, const Work& work) {
  auto promise = std::make_shared<std::promise<Result>>();
  std::future<Result> future = promise->get_future();
  loop.post([&work, promise = std::move(promise)] {
    try {
      work([promise](Result result) { promise->set_value(std::move(result)); });
    } catch (...) {
      promise->set_exception(std::current_exception());
    }
  });
  return future.get();
}

}  // namespace mortise::io
