// Counters and gauges. Each thread adds to cells of its own, and a reader sums them.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace mortise::stats {

enum class Kind : uint8_t {
  counter,
  gauge,
  /// A counter that is not listed while it is 0.
  rare_counter,
};

struct Definition {
  std::string_view name;
  Kind kind = Kind::counter;
};

namespace detail {
inline constinit thread_local int64_t* cells = nullptr;
int64_t* create_cells();
}  // namespace detail

/// Any thread may add.
class Stat {
 public:
  explicit Stat(uint32_t cell) : cell_(cell) {}

  void add(int64_t amount = 1) const {
    int64_t* cells = detail::cells ? detail::cells : detail::create_cells();
    // Only this thread writes the cell, so a plain load and store will do.
    const std::atomic_ref<int64_t> value(cells[cell_]);
    value.store(value.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }

  /// The sum over all threads.
  int64_t value() const;

  uint32_t cell() const { return cell_; }

 private:
  uint32_t cell_;
};

/// Stats that share a prefix and lie side by side, so that a cluster's hundred cost one name. The
/// same prefix and definitions always give the same cells.
class Group {
 public:
  /// `definitions` must last for ever. A group with an empty prefix is never listed.
  Group(std::string_view prefix, std::span<const Definition> definitions);

  Stat operator[](uint32_t index) const { return Stat(first_cell_ + index); }

 private:
  uint32_t first_cell_;
};

/// A stat with a name of its own.
Stat named(std::string_view name, Kind kind);

/// Holds a gauge one higher while it exists.
class Presence {
 public:
  explicit Presence(Stat gauge) : gauge_(gauge) { gauge_.add(1); }
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence() { gauge_.add(-1); }

 private:
  Stat gauge_;
};

/// Visits every listed stat, in no order. Any thread may call it.
void for_each(const std::function<void(std::string name, int64_t value)>& visit);

}  // namespace mortise::stats
