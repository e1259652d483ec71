#pragma once

#include <atomic>
#include <map>
#include <unordered_map>

#include <mortise/owner.hpp>
#include <mortise/per_thread.hpp>

namespace forward_proxy {

/// What a "name:port" resolves to. When that changes, the entry is retired and another is made.
struct Entry {
  explicit Entry(std::string resolved) : address(std::move(resolved)) {}

  const std::string address;  ///< Empty if the name has none.
  std::atomic<bool> used = false;
  std::atomic<bool> retired = false;
};

using EntryPtr = std::shared_ptr<Entry>;

/// The names that clients have asked for. The main thread resolves them, and each worker keeps the
/// entries that it has been given, so a hit takes no lock.
class DnsCache {
 public:
  /// Receives the entry on the main thread, or null if the cache cannot take another name.
  using Waiter = std::function<void(const EntryPtr&)>;

  /// A config object's use of a cache. Equal DnsCacheConfigs share one.
  class User {
   public:
    explicit User(mortise::Config config);

    void start(mt_owner* background) noexcept;
    void stop(mt_owner* background) const noexcept;

    DnsCache& cache() const { return *cache_; }
    /// [main] `background` is this user's.
    void resolve(mt_owner* background, const std::string& host, Waiter waiter) const;

   private:
    const mt_dns* dns_;
    std::vector<std::string> preresolved_;
    std::shared_ptr<DnsCache> cache_;
  };

  DnsCache(mortise::Config config, const std::string& stat_prefix);

  /// [worker] Null if this worker has no current entry for it.
  const Entry* find(std::string_view host) const;
  void remember(const std::string& host, EntryPtr entry) const;

  /// [worker] Counts a request that waits for a lookup, unless too many do.
  bool begin_waiting();
  void end_waiting() { --waiting_; }

 private:
  class Host;

  struct Hash {
    using is_transparent = void;
    size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
  };

  size_t most_hosts_;
  int64_t most_waiting_;
  std::chrono::milliseconds host_ttl_;
  bool forgets_failures_;

  mortise::Counter attempts_, successes_, failures_;
  mortise::Counter added_, removed_, changed_;
  mortise::Counter overflows_, waiting_overflows_;
  mortise::Gauge size_;

  std::map<std::string, Host*> hosts_;
  size_t serving_users_ = 0;
  std::atomic<int64_t> waiting_ = 0;
  mortise::PerThread<std::unordered_map<std::string, EntryPtr, Hash, std::equal_to<>>> copies_;
};

}  // namespace forward_proxy
