#pragma once

#include <future>
#include <memory>
#include <variant>

#include "io/loop.hpp"

namespace mortise::io {

/// Runs `work(answer)` on another thread's loop, and blocks until it calls `answer(Result)`, at
/// once or later, or throws. The loop must keep running meanwhile.
template <typename Result, typename Work>
Result ask(Mailbox& loop, const Work& work) {
  // An exception is moved across as a value. Shared, as by `set_exception`, it could be freed on
  // either thread, under a count in the C++ library that ThreadSanitizer cannot see.
  using Outcome = std::variant<Result, std::exception_ptr>;
  auto promise = std::make_shared<std::promise<Outcome>>();
  std::future<Outcome> future = promise->get_future();
  loop.post([&work, promise = std::move(promise)] {
    std::exception_ptr error;
    try {
      work([promise](Result result) { promise->set_value(std::move(result)); });
    } catch (...) {
      error = std::current_exception();
    }
    if (error) promise->set_value(std::move(error));
  });
  Outcome outcome = future.get();
  if (const auto* error = std::get_if<std::exception_ptr>(&outcome)) std::rethrow_exception(*error);
  return std::get<Result>(std::move(outcome));
}

}  // namespace mortise::io
