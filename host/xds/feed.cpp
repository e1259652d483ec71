#include "xds/feed.hpp"

#include <algorithm>

#include "config/conflict.hpp"
#include "config/validator.hpp"
#include "config/wire.hpp"
#include "io/log.hpp"

namespace mortise::xds {
namespace {

constexpr size_t kMostUnwantedNames = 100;
constexpr size_t kMostErrorsTold = 10;

std::shared_ptr<const config::Value> decode_resource(const Type& type, const std::string& bytes,
                                                     const std::string& name) {
  const std::string origin =
      name.empty() ? std::string(type.noun) : io::concat(type.noun, ' ', io::quote(name));
  std::unique_ptr<config::Value> tree = config::decode(type.message, bytes, origin);
  const config::Value* own_name = tree->find(type.name_field);
  if (name.empty() && own_name)
    *std::const_pointer_cast<std::string>(tree->file) += ' ' + io::quote(own_name->text);
  return tree;
}

std::string address_in(const Offer& offer) {
  return offer.tree ? config::Node(offer.tree->find("address")).signature() : "";
}

}  // namespace

Feed::Entry& Feed::entry_for(const std::string& name) {
  Entry& entry = entries_[name];
  entry.feed = this;
  entry.last.name = name;
  return entry;
}

void Feed::add(Watch& watch) {
  const config::Interest& interest = watch.interest();
  io::List<Watch>& watches = interest.name.empty() ? wildcard_ : entry_for(interest.name).watches;
  const std::string name = interest.name.empty() ? "*" : interest.name;
  const bool is_new = watches.empty() && changes_.dropped.erase(name) == 0;
  watches.push_back(watch);
  if (!is_new && !interest.wants_fresh) return;
  changes_.added.insert(name);
  changes_.wants_fresh = changes_.wants_fresh || interest.wants_fresh;
  changes_task_.schedule_last();
}

// The entry stays to the end of the turn, since its subscriber's next version may be about to want
// it.
void Feed::remove(Watch& watch) {
  watch.unlink();
  const std::string& name = watch.interest().name;
  if (name.empty() || !entry_for(name).watches.empty()) return;
  changes_.dropped.insert(name);
  changes_task_.schedule_last();
}

void Feed::report_changes() {
  for (const std::string& name : changes_.dropped) {
    changes_.added.erase(name);
    Entry& entry = entry_for(name);
    if (entry.is_present && !wildcard_.empty()) continue;
    forget_content(entry);
    entries_.erase(name);
  }
  const Changes changes = std::exchange(changes_, {});
  if (!changes.added.empty() || !changes.dropped.empty()) on_changes_(changes);
}

config::ResourcePtr Feed::find(const std::string& name) {
  const auto found = entries_.find(name);
  if (found == entries_.end() || !found->second.is_present) return nullptr;
  Entry& entry = found->second;
  if (config::ResourcePtr resource = entry.shared.lock()) return resource;
  auto resource = std::make_shared<config::Resource>(entry.last);
  if (!resource->tree) resource->tree = decode_resource(type_, entry.content, name);
  entry.shared = resource;
  return resource;
}

void Feed::add_to(Holdings& holdings) {
  if (!wildcard_.empty()) holdings.version = version_;
  for (const auto& [name, entry] : entries_) {
    if (entry.rejection) holdings.rejections[name] = *entry.rejection;
    if (entry.is_present) {
      holdings.resources.push_back(find(name));
    } else if (!entry.watches.empty()) {
      holdings.awaited.push_back(name);
    }
  }
}

std::vector<std::string> Feed::near_misses(const std::string& name) const {
  std::vector<std::string> near;
  auto consider = [&](const std::string& sent) {
    if (sent != name && !io::suggestion(name, std::span(&sent, 1)).empty()) near.push_back(sent);
  };
  std::ranges::for_each(unwanted_, consider);
  // Among many names, some are always near. Those beside it in order are the likeliest to be meant.
  if (const auto own = entries_.find(name); own != entries_.end()) {
    for (const auto beside : {own == entries_.begin() ? own : std::prev(own), std::next(own)}) {
      if (beside != entries_.end() && beside->second.is_present &&
          !unwanted_.contains(beside->first))
        consider(beside->first);
    }
  }
  return near;
}

std::vector<std::string> Feed::names() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : entries_) {
    if (!entry.watches.empty()) names.push_back(name);
  }
  if (!names.empty() && !wildcard_.empty()) names.insert(names.begin(), "*");
  return names;
}

std::map<std::string, std::string> Feed::known_versions() const {
  std::map<std::string, std::string> versions;
  for (const auto& [name, entry] : entries_) {
    if (entry.is_present) versions.emplace_hint(versions.end(), name, entry.last.version);
  }
  return versions;
}

bool Feed::awaits_any() const {
  return std::ranges::any_of(entries_, [](const auto& named) {
    return !named.second.is_present && !named.second.watches.empty();
  });
}

void Feed::on_failure() {
  for (const Watch& watch : wildcard_) watch.on_failure();
  for (auto& [name, entry] : entries_) {
    for (const Watch& watch : entry.watches) watch.on_failure();
  }
}

std::string Feed::apply(const std::function<Update()>& read) {
  std::vector<std::string> errors;
  try {
    Update update = read();
    apply_update(update, errors);
    if (errors.empty()) version_ = update.version;
  } catch (const config::Error& error) {
    errors.emplace_back(error.what());
    for (auto& [name, entry] : entries_) {
      for (Watch& watch : entry.watches) watch.on_rejected();
    }
  }
  for (Watch& watch : wildcard_) errors.empty() ? watch.on_accepted(version_) : watch.on_rejected();

  if (errors.size() > kMostErrorsTold) {
    errors[kMostErrorsTold] = io::concat("and ", errors.size() - kMostErrorsTold, " more");
    errors.resize(kMostErrorsTold + 1);
  }
  std::string complaint = io::join(errors, "; ");
  log_once(complaint);
  return complaint;
}

void Feed::log_once(const std::string& complaint) {
  if (std::exchange(last_complaint_, complaint) != complaint && !complaint.empty())
    io::log(MT_LOG_WARNING, "xds", "rejected from ", server_, ": ", complaint);
}

void Feed::identify(Offer& offer) const {
  if (offer.is_heartbeat) return;
  if (const auto same = by_content_.find(offer.content); same != by_content_.end()) {
    offer.name = same->second->last.name;
    return;
  }
  if (!offer.tree) offer.tree = decode_resource(type_, offer.content, offer.name);
  const config::Node name = config::Node(offer.tree.get())[type_.name_field];
  offer.name = name.string(offer.name);
  if (offer.name.empty()) name.fail("needs a name");
}

// Each resource is accepted or rejected by itself.
void Feed::apply_update(Update& update, std::vector<std::string>& errors) {
  std::vector<Offer*> readable;
  std::set<std::string_view> listed;
  for (Offer& offer : update.offers) {
    try {
      identify(offer);
    } catch (const config::Error& error) {
      errors.emplace_back(error.what());
      continue;
    }
    if (!listed.insert(offer.name).second)
      throw config::Error(io::concat("the response has more than one ", type_.noun, " named ",
                                     io::quote(offer.name)));
    readable.push_back(&offer);
  }

  for (const std::string& name : update.removed) {
    if (listed.contains(name))
      throw config::Error(io::concat("the response both sends and removes ", io::quote(name)));
  }

  // A resource that could not be read may be any of those that seem to be missing.
  const bool only_renews = !readable.empty() && std::ranges::all_of(readable, &Offer::is_heartbeat);
  const bool is_whole = !update.is_delta && type_.is_listed_whole && errors.empty() && !only_renews;

  std::vector<Offer*> deferred;
  for (Offer* offer : readable) {
    if (!try_to_accept(*offer, /*may_defer=*/true, errors)) deferred.push_back(offer);
  }
  withdraw_missing(update, is_whole ? &listed : nullptr);
  for (Offer* offer : deferred) try_to_accept(*offer, /*may_defer=*/false, errors);
}

/// Returns false if it is to be tried again.
bool Feed::try_to_accept(Offer& offer, bool may_defer, std::vector<std::string>& errors) {
  if (wildcard_.empty() && !entries_.contains(offer.name)) {
    if (unwanted_.size() < kMostUnwantedNames) unwanted_.insert(offer.name);
    return true;
  }
  Entry& entry = entry_for(offer.name);
  entry.is_leaving = false;
  entry.rejection.reset();
  entry.rejected_address.clear();
  try {
    accept(offer, entry);
  } catch (const config::Error& error) {
    if (may_defer && dynamic_cast<const config::Conflict*>(&error)) return false;
    entry.rejection = std::make_unique<Holdings::Rejection>(
        Holdings::Rejection{offer.version, error.what(), std::chrono::system_clock::now()});
    entry.rejected_address = address_in(offer);
    errors.emplace_back(error.what());
    for (Watch& watch : entry.watches) watch.on_rejected();
  }
  offer.tree.reset();
  return true;
}

/// `listed` is null unless the response lists all that there is.
void Feed::withdraw_missing(const Update& update, const std::set<std::string_view>* listed) {
  std::set<std::string> gone(update.removed.begin(), update.removed.end());
  std::set<std::string> contested;
  if (listed || &type_ == &type_of(config::ResourceType::listener)) {
    for (auto& [name, entry] : entries_) {
      // A name that was asked for a moment ago may be missing only because the response is older.
      const bool is_awaited = !entry.is_present && !entry.watches.empty();
      if (entry.is_leaving || (listed && !listed->contains(name) && !is_awaited)) gone.insert(name);
      if (!entry.rejected_address.empty() && !gone.contains(name))
        contested.insert(entry.rejected_address);
    }
  }
  for (const std::string& name : gone) {
    if (!entries_.contains(name)) continue;
    Entry& entry = entry_for(name);
    entry.is_leaving = entry.is_present && contested.contains(entry.address);
    if (!entry.is_leaving) withdraw(entry);
  }
}

// One subscriber's rejection does not keep the resource from the others.
void Feed::deliver(const config::ResourcePtr& resource, Entry& entry) {
  std::exception_ptr rejection;
  entry.is_split = false;
  for (Watch& watch : entry.watches) {
    try {
      watch.deliver(resource);
    } catch (const config::Error&) {
      rejection = std::current_exception();
      entry.is_split = true;
    }
  }
  if (rejection) std::rethrow_exception(rejection);
}

void Feed::accept(Offer& offer, Entry& entry) {
  const bool is_new = !offer.is_heartbeat &&
                      (!entry.is_present || entry.is_split || offer.content != entry.content);
  if (is_new) {
    if (!offer.tree) offer.tree = decode_resource(type_, offer.content, offer.name);
    config::validate(*offer.tree);
    const auto resource = std::make_shared<const config::Resource>(
        config::Resource{offer.name, offer.version, std::chrono::system_clock::now(), offer.tree});
    for (Watch& watch : wildcard_) watch.deliver(resource);
    deliver(resource, entry);

    version_.clear();
    forget_content(entry);
    entry.address = address_in(offer);
    entry.is_present = true;
    const config::Value* policy = offer.tree->find("policy");
    entry.goes_stale = policy && policy->find("endpoint_stale_after");
    entry.content = std::move(offer.content);
    entry.last = *resource;
    if (!offer.is_text) entry.last.tree.reset();
    entry.shared = resource;
    by_content_[entry.content] = &entry;
  }
  if (!entry.is_present) return;
  entry.expiry.stop();
  entry.expiry.start_unless_zero(offer.ttl);
  if (offer.is_heartbeat) return;
  entry.last.version = offer.version;
  for (Watch& watch : entry.watches) {
    if (!watch.is_served() || (!is_new && entry.goes_stale)) watch.deliver(find(offer.name));
    watch.on_accepted(offer.version);
  }
}

void Feed::withdraw(Entry& entry) {
  const std::string name = entry.last.name;
  for (const Watch& watch : wildcard_) watch.tell_absent(name);
  for (const Watch& watch : entry.watches) watch.tell_absent(name);
  // Endpoints, routes and secrets go on serving, so a later version of their subscriber may have
  // them too.
  if (type_.outlasts_removal) return;
  if (entry.is_present) version_.clear();
  forget_content(entry);
  if (entry.watches.empty()) entries_.erase(name);
}

void Feed::forget_content(Entry& entry) {
  if (std::exchange(entry.is_present, false)) by_content_.erase(entry.content);
  entry.expiry.stop();
}

}  // namespace mortise::xds
