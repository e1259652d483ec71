#include "stats/stats.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <map>
#include <mutex>
#include <new>
#include <stdexcept>
#include <utility>
#include <vector>

#include "stats/bins.hpp"
#include "stats/lease.hpp"

namespace mortise::stats {
namespace {

// Address space only: the kernel supplies a page when a thread first adds to one of its cells.
constexpr uint32_t kMostCells = 1U << 24;

struct Record {
  ~Record();
  std::string prefix;
  std::span<const Definition> definitions;
  uint32_t first_cell = 0;
  bool is_unlisted = false;  ///< Its cells are freed once no scrape is reading them.
};

struct Store {
  std::mutex mutex;
  std::vector<int64_t*> threads;  ///< Kept after a thread ends, since its counts still count.
  std::deque<Bins> bins;
  std::map<std::pair<std::string_view, const Definition*>, std::shared_ptr<Record>> records;
  std::map<std::string, size_t> leases;
  /// The first cells of listed groups that have gone. Only a group of the same layout can have
  /// them, since a histogram's cell holds a pointer.
  std::multimap<const Definition*, uint32_t> unlisted;
  std::multimap<size_t, uint32_t>
      spare;  ///< The first cells of private groups that have gone, by size.
  uint32_t next_cell = 0;

  uint32_t take_cells(size_t count) {
    if (count > kMostCells - next_cell)
      throw std::length_error("there are more than 16 million stats");
    return std::exchange(next_cell, next_cell + count);
  }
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

Bins* bins_in(int64_t& cell) {
  return std::bit_cast<Bins*>(std::atomic_ref(cell).load(std::memory_order_acquire));
}

Record::~Record() {
  if (!is_unlisted) return;
  const std::scoped_lock lock(store().mutex);
  for (int64_t* cells : store().threads) {
    for (size_t i = 0; i < definitions.size(); ++i) {
      int64_t& cell = cells[first_cell + i];
      if (cell == 0) continue;
      if (definitions[i].kind == Kind::histogram) {
        std::destroy_at(bins_in(cell));
        std::construct_at(bins_in(cell));
      } else {
        cell = 0;
      }
    }
  }
  store().unlisted.emplace(definitions.data(), first_cell);
}

void end_lease(const std::string& prefix) {
  std::vector<std::shared_ptr<Record>> gone;  // They are destroyed after the lock.
  Store& all = store();
  const std::scoped_lock lock(all.mutex);
  if (--all.leases[prefix] != 0) return;
  all.leases.erase(prefix);
  auto record = all.records.lower_bound({prefix, nullptr});
  while (record != all.records.end() && record->first.first == prefix) {
    gone.emplace_back(record->second)->is_unlisted = true;
    record = all.records.erase(record);
  }
}

uint32_t take_private_cells(size_t count) {
  const std::scoped_lock lock(store().mutex);
  const auto spare = store().spare.extract(count);
  return spare ? spare.mapped() : store().take_cells(count);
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
  if (const auto found = all.records.find({name, definitions.data()}); found != all.records.end()) {
    first_cell_ = found->second->first_cell;
    return;
  }
  const auto spare = all.unlisted.extract(definitions.data());
  first_cell_ = spare ? spare.mapped() : all.take_cells(definitions.size());
  if (name.empty()) return;
  const auto record = std::make_shared<Record>();
  record->prefix = std::move(name);
  record->definitions = definitions;
  record->first_cell = first_cell_;
  all.records[{record->prefix, definitions.data()}] = record;
}

std::shared_ptr<void> lease(std::string_view prefix) {
  const std::string name = clean_name(prefix);
  const std::scoped_lock lock(store().mutex);
  ++store().leases[name];
  return {nullptr, [name](void*) { end_lease(name); }};
}

PrivateGroup::PrivateGroup(std::span<const Definition> definitions)
    : Group(take_private_cells(definitions.size())), size_(definitions.size()) {}

PrivateGroup::~PrivateGroup() {
  const std::scoped_lock lock(store().mutex);
  for (int64_t* cells : store().threads) {
    for (int64_t& cell : std::span(cells + (*this)[0].cell(), size_)) {
      if (cell != 0) cell = 0;  // A store would make the kernel supply a page that was never used.
    }
  }
  store().spare.emplace(size_, (*this)[0].cell());
}

Stat named(std::string_view name, Kind kind) {
  static constexpr std::array<Definition, 4> kByKind{
      {{"", Kind::counter}, {"", Kind::gauge}, {"", Kind::rare_counter}, {"", Kind::histogram}}};
  return Group(name, {&kByKind[static_cast<size_t>(kind)], 1})[0];
}

void Stat::record(uint64_t value) const {
  int64_t* cells = detail::cells ? detail::cells : detail::create_cells();
  Bins* bins = bins_in(cells[cell_]);
  if (bins == nullptr) {
    const std::scoped_lock lock(store().mutex);
    bins = &store().bins.emplace_back();
    std::atomic_ref(cells[cell_]).store(std::bit_cast<int64_t>(bins), std::memory_order_release);
  }
  bins->record(value);
}

void for_each(const std::function<void(const Reading&)>& visit, std::optional<Kind> only) {
  // The lock is not held while visiting, so that a long scrape delays nobody.
  std::vector<std::shared_ptr<const Record>> records;
  std::vector<int64_t*> threads;
  {
    const std::scoped_lock lock(store().mutex);
    threads = store().threads;
    for (const auto& [key, record] : store().records) records.push_back(record);
  }
  for (const auto& record : records) {
    uint32_t cell = record->first_cell;
    for (const Definition& definition : record->definitions) {
      Reading reading{record->prefix, definition.name, definition.kind, cell++, 0, nullptr};
      if (only && definition.kind != only) continue;
      Distribution distribution;
      if (definition.kind == Kind::histogram) {
        for (int64_t* cells : threads) {
          if (const Bins* bins = bins_in(cells[reading.cell])) bins->add_to(distribution);
        }
        reading.distribution = &distribution;
      } else {
        reading.value = sum(threads, reading.cell);
      }
      if (reading.value != 0 || definition.kind != Kind::rare_counter) visit(reading);
    }
  }
}

}  // namespace mortise::stats
