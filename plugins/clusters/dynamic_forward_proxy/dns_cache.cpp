#include "dns_cache.hpp"

#include <algorithm>

#include <mortise/discovery.hpp>
#include <mortise/host_port.hpp>

namespace forward_proxy {

using mortise::Config;
using mortise::HostPort;
using mortise::services;

/// Keeps one name resolved, on the main thread, until it goes unused for a whole `host_ttl`.
class DnsCache::Host final : public mortise::Job {
 public:
  Host(DnsCache& cache, const mt_dns* dns, std::string key)
      : cache_(cache),
        dns_(dns),
        key_(std::move(key)),
        name_(HostPort::parse(key_).value_or(HostPort{})) {}
  ~Host() { leave(); }

  void on_start() {
    cache_.hosts_[key_] = this;
    listed_ = true;
    cache_.added_.add();
    cache_.size_.add(1);
    watch_name(*this, dns_, name_.host, *this);
    expiry_ = make_timer([this] {
      if (entry_ && !entry_->used.exchange(false)) return remove();
      expiry_.start(cache_.host_ttl_);
    });
    expiry_.start(cache_.host_ttl_);
  }

  void await(Waiter waiter) {
    if (entry_) return waiter(entry_);
    waiters_.push_back(std::move(waiter));
  }

  void on_resolved(const mt_resolution& found) {
    cache_.attempts_.add();
    (found.failed ? cache_.failures_ : cache_.successes_).add();
    std::vector<std::string> addresses;
    for (const mt_str ip : std::span(found.ips, found.count))
      addresses.push_back(HostPort{mortise::view(ip), name_.port}.text());
    if (addresses.empty()) addresses.emplace_back();
    // Staying with an address that is still good keeps its connections in use.
    if (!entry_ || std::ranges::find(addresses, entry_->address) == addresses.end())
      replace_entry(addresses.front());
    for (const Waiter& waiter : std::exchange(waiters_, {})) waiter(entry_);
    if (cache_.forgets_failures_ && (found.failed || found.count == 0)) remove();
  }

  void remove() {
    leave();
    end();
  }

 private:
  void replace_entry(const std::string& address) {
    auto fresh = std::make_shared<Entry>(address);
    if (entry_) {
      fresh->used = entry_->used.load();
      entry_->retired = true;
    }
    if (!address.empty()) cache_.changed_.add();
    entry_ = std::move(fresh);
  }

  void leave() {
    if (!std::exchange(listed_, false)) return;
    cache_.hosts_.erase(key_);
    cache_.removed_.add();
    cache_.size_.add(-1);
    if (entry_) entry_->retired = true;
    for (const Waiter& waiter : std::exchange(waiters_, {})) waiter(nullptr);
  }

  DnsCache& cache_;
  const mt_dns* dns_;
  std::string key_;
  HostPort name_;
  EntryPtr entry_;  ///< Null until the first lookup has ended.
  std::vector<Waiter> waiters_;
  mortise::Timer expiry_;
  bool listed_ = false;
};

DnsCache::User::User(Config config) : dns_(services.dns->compile(config.raw())) {
  if (const Config store = config["key_value_config"])
    store.reject("saving the DNS cache is not supported");
  for (const Config address : config["preresolve_hostnames"].items()) {
    const std::string host = address["address"].string();
    preresolved_.push_back(
        HostPort{host, static_cast<uint16_t>(address["port_value"].integer())}.text());
  }

  static std::map<std::string, std::weak_ptr<DnsCache>> caches;
  std::erase_if(caches, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<DnsCache>& shared = caches[config.json()];
  cache_ = shared.lock();
  if (cache_) return;
  shared = cache_ =
      std::make_shared<DnsCache>(config, "dns_cache." + config["name"].string() + ".");
}

void DnsCache::User::start(mt_owner* background) noexcept {
  ++cache_->serving_users_;
  for (const std::string& host : preresolved_) resolve(background, host, [](const EntryPtr&) {});
}

void DnsCache::User::stop(mt_owner* /*background*/) const noexcept {
  if (--cache_->serving_users_ != 0) return;
  while (!cache_->hosts_.empty()) cache_->hosts_.begin()->second->remove();
}

void DnsCache::User::resolve(mt_owner* background, const std::string& host, Waiter waiter) const {
  if (const auto known = cache_->hosts_.find(host); known != cache_->hosts_.end())
    return known->second->await(std::move(waiter));
  if (cache_->hosts_.size() >= cache_->most_hosts_) {
    cache_->overflows_.add();
    return waiter(nullptr);
  }
  Host* added = mortise::start_job<Host>(background, *cache_, dns_, host);
  added ? added->await(std::move(waiter)) : waiter(nullptr);
}

DnsCache::DnsCache(Config config, const std::string& stat_prefix)
    : most_hosts_(config["max_hosts"].integer(1024)),
      most_waiting_(config["dns_cache_circuit_breaker"]["max_pending_requests"].integer(1024)),
      host_ttl_(config["host_ttl"].duration(std::chrono::minutes(5))),
      forgets_failures_(config["disable_dns_refresh_on_failure"].boolean()),
      attempts_(stat_prefix + "dns_query_attempt"),
      successes_(stat_prefix + "dns_query_success"),
      failures_(stat_prefix + "dns_query_failure"),
      added_(stat_prefix + "host_added"),
      removed_(stat_prefix + "host_removed"),
      changed_(stat_prefix + "host_address_changed"),
      overflows_(stat_prefix + "host_overflow"),
      waiting_overflows_(stat_prefix + "dns_rq_pending_overflow"),
      size_(stat_prefix + "num_hosts") {}

const Entry* DnsCache::find(std::string_view host) const {
  const auto& copies = copies_.local();
  const auto found = copies.find(host);
  if (found == copies.end() || found->second->retired) return nullptr;
  Entry& entry = *found->second;
  // Reading first keeps workers from taking the cache line from each other.
  if (!entry.used) entry.used = true;
  return &entry;
}

void DnsCache::remember(const std::string& host, EntryPtr entry) const {
  auto& copies = copies_.local();
  if (copies.size() >= 2 * most_hosts_)
    std::erase_if(copies, [](const auto& copy) { return copy.second->retired.load(); });
  entry->used = true;
  copies[host] = std::move(entry);
}

bool DnsCache::begin_waiting() {
  if (++waiting_ <= most_waiting_) return true;
  --waiting_;
  waiting_overflows_.add();
  return false;
}

}  // namespace forward_proxy
