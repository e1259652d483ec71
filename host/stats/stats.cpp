#include "stats/stats.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <new>
#include <stdexcept>
#include <vector>

namespace mortise::stats {
namespace {

// Address space only: the kernel supplies a page when a thread first adds to one of its cells.
constexpr uint32_t kMostCells = 1U << 24;

struct Record {
  std::string prefix;
  std::span<const Definition> definitions;
  uint32_t first_cell;
};

struct Store {
  std::mutex mutex;
  std::vector<int64_t*> threads;  ///< Kept after a thread ends, since its counts still count.
  std::deque<Record> records;     ///< Never changed once added.
  std::map<std::pair<std::string_view, const Definition*>, uint32_t> index;
  uint32_t next_cell = 0;
};

Store& store() {
  static Store instance;
  return instance;
}

int64_t sum(const std::vector<int64_t*>& threads, uint32_t cell) {
  int64_t total = 0;
  for (int64_t* cells : threads) {
    total += std::atomic_ref(cells[cell]).load(std::memory_order_relaxed);
  }
  // One thread's subtraction may be seen before another's addition.
  return std::max<int64_t>(total, 0);
}

std::string clean_name(std::string_view name) {
  std::string clean(name);
  std::ranges::replace_if(
      clean, [](unsigned char c) { return c <= ' ' || c == ':' || c == 0x7f; }, '_');
  return clean;
}

}  // namespace

int64_t* detail::create_cells() {
  void* memory = mmap(nullptr, kMostCells * sizeof(int64_t), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, kMostCells * sizeof(int64_t), MADV_NOHUGEPAGE);
  const std::scoped_lock lock(store().mutex);
  return cells = store().threads.emplace_back(static_cast<int64_t*>(memory));
}

int64_t Stat::value() const {
  const std::scoped_lock lock(store().mutex);
  return sum(store().threads, cell_);
}

Group::Group(std::string_view prefix, std::span<const Definition> definitions) {
  std::string name = clean_name(prefix);
  Store& all = store();
  const std::scoped_lock lock(all.mutex);
  if (const auto found = all.index.find({name, definitions.data()}); found != all.index.end()) {
    first_cell_ = found->second;
    return;
  }
  if (definitions.size() > kMostCells - all.next_cell) {
    throw std::length_error("there are more than 16 million stats");
  }
  first_cell_ = all.next_cell;
  all.next_cell += definitions.size();
  if (name.empty()) return;
  all.records.push_back({std::move(name), definitions, first_cell_});
  all.index[{all.records.back().prefix, definitions.data()}] = first_cell_;
}

Stat named(std::string_view name, Kind kind) {
  static constexpr Definition kCounter{"", Kind::counter};
  static constexpr Definition kGauge{"", Kind::gauge};
  return Group(name, {kind == Kind::gauge ? &kGauge : &kCounter, 1})[0];
}

void for_each(const std::function<void(std::string name, int64_t value)>& visit) {
  // The lock is not held while visiting, so that a long scrape delays nobody.
  std::vector<const Record*> records;
  std::vector<int64_t*> threads;
  {
    const std::scoped_lock lock(store().mutex);
    threads = store().threads;
    for (const Record& record : store().records) records.push_back(&record);
  }
  for (const Record* record : records) {
    uint32_t cell = record->first_cell;
    for (const Definition& definition : record->definitions) {
      const int64_t value = sum(threads, cell++);
      if (value == 0 && definition.kind == Kind::rare_counter) continue;
      visit(record->prefix + std::string(definition.name), value);
    }
  }
}

}  // namespace mortise::stats
