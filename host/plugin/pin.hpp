#pragma once

#include <map>
#include <memory>
#include <vector>

#include "io/intrusive_list.hpp"
#include "io/local_ref.hpp"
#include "plugin/generation.hpp"

namespace mortise::plugin {

struct PinCount {
  uint64_t streams = 0;
  uint64_t connections = 0;
};
using PinCounts = std::map<const GenerationRecord*, PinCount>;

/// The base of a worker's hold on shared config that uses plugins. Streams and connections refer to
/// it by LocalRef, so pinning a generation costs them no atomic operation.
class Pin : public io::LocallyCounted, public io::Linked<Pin> {
 public:
  virtual ~Pin() = default;

  /// Adds the references to each of this worker's pins.
  static void count_all(PinCounts& counts);

 protected:
  /// `holders` says what the references are. The derived object keeps the generations loaded.
  Pin(uint64_t PinCount::* holders, const std::vector<const Generation*>& generations);

 private:
  uint64_t PinCount::* holders_;
  std::vector<const GenerationRecord*> generations_;
};

/// Pins a `T`, which has `generations()`.
template <typename T>
class Pinned : public Pin {
 public:
  Pinned(uint64_t PinCount::* holders, std::shared_ptr<const T> shared)
      : Pin(holders, shared->generations()), shared_(std::move(shared)) {}

  const T& get() const { return *shared_; }

 private:
  std::shared_ptr<const T> shared_;
};

template <typename T>
using PinRef = io::LocalRef<Pinned<T>>;

/// Null for null.
template <typename T>
PinRef<T> pin(uint64_t PinCount::* holders, std::shared_ptr<const T> shared) {
  return shared ? io::make_local<Pinned<T>>(holders, std::move(shared)) : PinRef<T>();
}

}  // namespace mortise::plugin
