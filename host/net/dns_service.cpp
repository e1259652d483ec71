#include "net/dns_service.hpp"

#include <algorithm>

#include "config/environment.hpp"
#include "io/log.hpp"
#include "io/string_map.hpp"
#include "mortise/text.hpp"
#include "net/dns_lookup.hpp"
#include "plugin/configuring.hpp"
#include "plugin/owner.hpp"

namespace mortise::net {
namespace {

using Families = DnsRules::Families;

/// A name's last good addresses. Watches that ask the same question share them, so that a cluster
/// keeps its hosts even if it is reloaded or edited while DNS is down.
class KnownAddresses {
 public:
  static std::shared_ptr<KnownAddresses> of(const DnsRules& rules, std::string_view name) {
    std::string key =
        io::concat(static_cast<int>(rules.families), rules.resolver.searches ? 's' : ' ');
    for (const Address& server : rules.resolver.servers) key += server.text() + ',';
    key += io::concat(' ', name);
    std::weak_ptr<KnownAddresses>& entry = all()[key];
    std::shared_ptr<KnownAddresses> known = entry.lock();
    if (!known) entry = known = std::make_shared<KnownAddresses>(std::move(key));
    return known;
  }

  explicit KnownAddresses(std::string key) : key_(std::move(key)) {}
  ~KnownAddresses() { all().erase(key_); }

  std::vector<std::string> v4;
  std::vector<std::string> v6;

 private:
  static io::StringMap<std::weak_ptr<KnownAddresses>>& all() {
    static io::StringMap<std::weak_ptr<KnownAddresses>> table;
    return table;
  }

  std::string key_;
};

/// Resolves one name for as long as its owner lasts.
class NameWatch final : public plugin::Scope::Errand {
 public:
  NameWatch(plugin::Owner& owner, const DnsRules& rules, std::string_view name,
            mt_dns_callback callback, void* argument)
      : owner_(owner),
        rules_(rules),
        name_(name),
        callback_(callback),
        argument_(argument),
        known_(KnownAddresses::of(rules, name)) {
    owner.scope->add(*this);
    timer_.start(0);
  }

  void cancel() override {
    timer_.stop();
    lookup_.reset();
  }

 private:
  void look_up() {
    if (const std::optional<Ip> ip = Ip::parse(name_)) {
      (ip->is_v4() ? known_->v4 : known_->v6) = {ip->text()};
      return report(false);
    }
    lookup_.emplace(rules_, name_, io::Callback::to<&NameWatch::on_answers>(this));
  }

  void on_answers() {
    const DnsLookup::Answer v4 = std::move(lookup_->v4);
    const DnsLookup::Answer v6 = std::move(lookup_->v6);
    lookup_.reset();
    const std::string& error = v4.error.empty() ? v6.error : v4.error;
    if (!error.empty() && v4.ips.empty() && v6.ips.empty()) {
      io::log(MT_LOG_DEBUG, "dns", "could not resolve ", io::quote(name_), ": ", error);
      timer_.start(rules_.retry_delay(failures_++));
      return report(true);
    }
    if (v4.error.empty()) known_->v4 = v4.ips;
    if (v6.error.empty()) known_->v6 = v6.ips;
    failures_ = 0;
    const bool has_both = !v4.ips.empty() && !v6.ips.empty();
    timer_.start(rules_.refresh_delay(has_both ? std::min(v4.ttl, v6.ttl) : v4.ttl + v6.ttl));
    report(false);
  }

  void report(bool failed) const {
    const bool v4_leads =
        known_->v6.empty() || (rules_.families == Families::v4_preferred && !known_->v4.empty());
    const std::vector<std::string>& others = v4_leads ? known_->v6 : known_->v4;
    std::vector<mt_str> ips;
    for (const std::string& ip : v4_leads ? known_->v4 : known_->v6) ips.push_back(str(ip));
    if (rules_.families == Families::all) {
      for (const std::string& ip : others) ips.push_back(str(ip));
    }
    const mt_resolution resolution{.size = sizeof(resolution),
                                   .ips = ips.data(),
                                   .count = ips.size(),
                                   .fallback_ip = others.empty() ? mt_str{} : str(others.front()),
                                   .failed = failed};
    callback_(&owner_, argument_, &resolution);
  }

  plugin::Owner& owner_;
  const DnsRules& rules_;
  std::string name_;
  mt_dns_callback callback_;
  void* argument_;
  std::shared_ptr<KnownAddresses> known_;
  std::optional<DnsLookup> lookup_;
  uint32_t failures_ = 0;
  io::Timer timer_{io::Callback::to<&NameWatch::look_up>(this)};
};

void watch(mt_owner* handle, const mt_dns* dns, mt_str name, mt_dns_callback callback,
           void* argument) {
  plugin::Owner& owner = plugin::Owner::from(handle);
  if (dns == nullptr || owner.scope->is_over() || config::environment.validating) return;
  owner.memory().make<NameWatch>(owner, *reinterpret_cast<const DnsRules*>(dns), view(name),
                                 callback, argument);
}

}  // namespace

const mt_dns_service kDnsService{
    .size = sizeof(mt_dns_service), .compile = plugin::compile<DnsRules, mt_dns>, .watch = watch};

}  // namespace mortise::net
