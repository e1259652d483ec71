// Counters and gauges. Each thread adds to cells of its own, and a reader sums them.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mortise/abi/stats_sink.h"

namespace mortise::stats {

enum class Kind : uint8_t {
  counter,
  gauge,
  /// A counter that is not listed while it is 0.
  rare_counter,
  histogram,
};

struct Definition {
  std::string_view name;
  Kind kind = Kind::counter;
};

// For lists of X(name, kind), which give an enum and its definitions in one order.
#define MORTISE_STAT_ENUMERATOR(name, kind) name,
#define MORTISE_STAT_DEFINITION(name, kind) \
  ::mortise::stats::Definition{#name, ::mortise::stats::Kind::kind},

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

  /// For a histogram.
  void record(uint64_t value) const;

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

 protected:
  explicit Group(uint32_t first_cell) : first_cell_(first_cell) {}

 private:
  uint32_t first_cell_;
};

/// A group that is never listed, and whose cells are used again once it has gone. It has no
/// histograms.
class PrivateGroup : public Group {
 public:
  explicit PrivateGroup(std::span<const Definition> definitions);
  PrivateGroup(const PrivateGroup&) = delete;
  PrivateGroup& operator=(const PrivateGroup&) = delete;
  ~PrivateGroup();

 private:
  size_t size_;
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

/// Sets a gauge that only the calling thread changes.
inline void set(Stat gauge, int64_t value) { gauge.add(value - gauge.value()); }

/// A histogram over all threads.
struct Distribution {
  std::vector<mt_bin> bins;  ///< Those in use, by rising value: the least that falls in each.
  uint64_t sum = 0;
};

/// A listed stat at one moment. Its name is `prefix` and then `suffix`.
struct Reading {
  std::string_view prefix;
  std::string_view suffix;
  Kind kind;
  uint32_t cell;                     ///< Tells stats apart.
  int64_t value;                     ///< Of a counter or a gauge.
  const Distribution* distribution;  ///< Of a histogram; or null.

  bool is_used() const { return distribution ? !distribution->bins.empty() : value != 0; }
};

/// Visits every listed stat, or those of one kind, in no order. Any thread may call it.
void for_each(const std::function<void(const Reading&)>& visit, std::optional<Kind> only = {});

}  // namespace mortise::stats
