#include "net/listener_manager.hpp"

#include <algorithm>
#include <set>

#include "config/conflict.hpp"
#include "config/environment.hpp"
#include "io/log.hpp"

namespace mortise::net {
namespace {

stats::Stat stat(std::string_view name, stats::Kind kind = stats::Kind::counter) {
  return stats::named(io::concat("listener_manager.", name), kind);
}

}  // namespace

std::unique_ptr<Listener> ListenerManager::build(config::ResourcePtr resource,
                                                 const Listener* earlier) {
  return std::make_unique<Listener>(std::move(resource), make_filter_, registry_, earlier,
                                    [this] { settle_task_.schedule_last(); });
}

void ListenerManager::add(const config::Node& listener) {
  entries_.push_back(
      {.warming = build(config::static_resource(listener), nullptr), .is_static = true});
  stat("listener_added").add();
}

void ListenerManager::start(std::function<void()> on_progress) {
  on_progress_ = std::move(on_progress);
  for (const char* name : {"listener_added", "listener_modified", "listener_removed",
                           "listener_in_place_updated", "listener_stopped"})
    stat(name);  // They are listed even at 0.
  for (const Entry& entry : entries_) {
    start_listener(*entry.warming);
    ports_.erase(entry.warming->port_key());  // Nothing may follow it there.
  }
  settle_task_.schedule_last();
}

void ListenerManager::start_listener(Listener& listener) {
  std::weak_ptr<Port>& known = ports_[listener.port_key()];
  std::shared_ptr<Port> port = known.lock();
  if (!port) known = port = std::make_shared<Port>(workers_);
  listener.start(std::move(port));
}

void ListenerManager::accept() {
  accepting_ = true;
  for (const Listener* listener : active_listeners()) {
    open_doors(*listener);
    io::log(MT_LOG_INFO, "listener", "listening on ", listener->address().text());
  }
  stats::set(stat("workers_started", stats::Kind::gauge), 1);
}

void ListenerManager::update(const config::ResourcePtr& resource) {
  const auto found = std::ranges::find(entries_, resource->name,
                                       [](const Entry& entry) { return entry.latest().name(); });
  Entry* entry = found == entries_.end() ? nullptr : &*found;
  if (entry && entry->is_static)
    return io::log(MT_LOG_WARNING, "xds", "ignoring the listener ", io::quote(resource->name),
                   ", since the bootstrap has one of that name");

  std::unique_ptr<Listener> listener = build(resource, entry ? entry->active.get() : nullptr);
  resource->node().refuse_unread();
  for (const Entry& other : entries_) {
    const Listener& rival = other.latest();
    if (&other == entry || rival.port_key() != listener->port_key()) continue;
    throw config::Conflict(resource->tree->find("address")->error(io::concat(
        "the listener ", io::quote(rival.name()), " already has ", rival.address().text())));
  }
  start_listener(*listener);
  stat(entry ? "listener_modified" : "listener_added").add();
  (entry ? *entry : entries_.emplace_back()).warming = std::move(listener);
  settle_task_.schedule_last();
}

void ListenerManager::remove(const std::string& name) {
  const auto entry =
      std::ranges::find(entries_, name, [](const Entry& one) { return one.latest().name(); });
  if (entry == entries_.end() || entry->is_static) return;
  if (entry->active) {
    if (entry->active->holds_port()) entry->active->port().stop_accepting();
    retire(std::move(entry->active));
  }
  entries_.erase(entry);
  stat("listener_removed").add();
  settle_task_.schedule_last();
}

void ListenerManager::settle() {
  int64_t warming = 0;
  for (Entry& entry : entries_) {
    if (entry.warming && entry.warming->is_warm()) activate(entry);
    warming += entry.warming ? 1 : 0;
  }
  close_unused_ports();
  stats::set(stat("total_listeners_warming", stats::Kind::gauge), warming);
  stats::set(stat("total_listeners_active", stats::Kind::gauge), std::ssize(active_listeners()));
  stats::set(stat("total_listeners_draining", stats::Kind::gauge), std::ssize(draining_));
  on_progress_();
}

void ListenerManager::activate(Entry& entry) {
  std::unique_ptr<Listener> earlier = std::exchange(entry.active, std::move(entry.warming));
  Listener& listener = *entry.active;
  // Another listener may be about to leave this address, and be waiting for its next version to
  // warm.
  for (const Entry& other : entries_) {
    if (&other != &entry && other.warming && other.active &&
        &other.active->port() == &listener.port())
      other.active->retire();
  }
  listener.activate(earlier.get());
  if (config::environment.draining) apply_drain(listener);
  if (accepting_) open_doors(listener);
  if (accepting_ && (!earlier || earlier->port_key() != listener.port_key()))
    io::log(MT_LOG_INFO, "listener", "listening on ", listener.address().text());
  if (!earlier) return;
  if (earlier->filters().empty()) {
    stat("listener_in_place_updated").add();
  } else {
    retire(std::move(earlier));
  }
}

void ListenerManager::open_doors(const Listener& listener) {
  if (stopped_ && is_told_to_drain(listener)) return listener.port().close();
  listener.port().set_paused(paused_ && !listener.facts().bypasses_overload);
  listener.port().accept();
}

void ListenerManager::retire(std::unique_ptr<Listener> listener) {
  listener->retire();
  // Half of the time is left for the streams that are open when a connection is told.
  const io::Millis spread = drain_.gradual ? drain_.time / 2 : 0;
  for (NetworkFilter* filter : listener->filters()) filter->set_drain(Drain{spread, spread});
  Draining& draining = draining_.emplace_back();
  draining.manager = this;
  draining.listener = std::move(listener);
  draining.timer.start(drain_.time);
}

void ListenerManager::Draining::end() {
  ListenerManager& owner = *manager;
  owner.draining_.remove_if([this](const Draining& other) { return &other == this; });
  owner.settle_task_.schedule_last();
}

// This waits for the end of the turn, so that a listener can take the address of one that the same
// update removes.
void ListenerManager::close_unused_ports() {
  std::set<const Port*> used;
  for (const Entry& entry : entries_) {
    if (entry.active) used.insert(&entry.active->port());
    if (entry.warming) used.insert(&entry.warming->port());
  }
  std::erase_if(ports_, [&](const auto& named) {
    const std::shared_ptr<Port> port = named.second.lock();
    if (port && port->is_open() && !used.contains(port.get())) port->close();
    return port == nullptr;
  });
}

std::vector<Listener*> ListenerManager::active_listeners() const {
  std::vector<Listener*> all;
  for (const Entry& entry : entries_) {
    if (entry.active) all.push_back(entry.active.get());
  }
  return all;
}

bool ListenerManager::is_warming() const {
  return std::ranges::any_of(entries_, [](const Entry& entry) { return entry.warming != nullptr; });
}

void ListenerManager::drain(DrainRequest request) {
  if (request_ && request.graceful && request_->inbound_only == request.inbound_only) return;
  request_ = request;
  on_drain_changed();
  if (!request.graceful) return stop_listening();
  if (!request.keeps_listening) stop_timer_.start(drain_.time);
}

void ListenerManager::set_health_check_failed(bool failed) {
  if (std::exchange(health_check_failed_, failed) != failed) on_drain_changed();
}

void ListenerManager::on_drain_changed() {
  config::environment.draining = health_check_failed_ || request_;
  for (const Listener* listener : active_listeners()) apply_drain(*listener);
}

bool ListenerManager::is_told_to_drain(const Listener& listener) const {
  return request_ && (!request_->inbound_only || listener.is_inbound());
}

void ListenerManager::apply_drain(const Listener& listener) const {
  const io::Millis spread = drain_.gradual ? drain_.time : 0;
  std::optional<Drain> drain;
  if (is_told_to_drain(listener)) drain = {spread, spread};
  if (health_check_failed_ && listener.drains_on_failed_health_check()) drain = {spread, 0};
  for (NetworkFilter* filter : listener.filters()) filter->set_drain(drain);
}

void ListenerManager::stop_listening() {
  stopped_ = true;
  for (const Listener* listener : active_listeners()) {
    if (!listener->port().is_open() || !is_told_to_drain(*listener)) continue;
    listener->port().close();
    stat("listener_stopped").add();
  }
}

void ListenerManager::set_paused(bool paused) {
  paused_ = paused;
  for (const Listener* listener : active_listeners()) {
    if (!listener->facts().bypasses_overload) listener->port().set_paused(paused);
  }
}

void ListenerManager::shed_memory(size_t at_least) {
  std::vector<Listener*> all = active_listeners();
  for (const Draining& draining : draining_) all.push_back(draining.listener.get());
  for (const Listener* listener : all) {
    if (listener->facts().bypasses_overload) continue;
    for (NetworkFilter* filter : listener->filters()) filter->shed_memory(at_least);
  }
}

}  // namespace mortise::net
