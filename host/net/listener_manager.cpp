#include "net/listener_manager.hpp"

#include "config/environment.hpp"
#include "io/log.hpp"

namespace mortise::net {

void ListenerManager::add(const config::Node& listener) {
  listeners_.push_back(std::make_unique<Listener>(listener, make_filter_, registry_, workers_));
  stats::named("listener_manager.listener_added", stats::Kind::counter).add();
}

void ListenerManager::listen() {
  for (const auto& listener : listeners_) listener->listen();
}

void ListenerManager::start() {
  for (const auto& listener : listeners_) {
    listener->start();
    io::log(MT_LOG_INFO, "listener", "listening on ", listener->address().text());
  }
  stats::set(stats::named("listener_manager.total_listeners_active", stats::Kind::gauge),
             std::ssize(listeners_));
}

void ListenerManager::drain(DrainRequest request) {
  if (request_ && request.graceful && request_->inbound_only == request.inbound_only) return;
  request_ = request;
  apply_drain();
  if (!request.graceful) return stop_listening();
  if (!request.keeps_listening) stop_timer_.start(drain_.time);
}

void ListenerManager::set_health_check_failed(bool failed) {
  if (std::exchange(health_check_failed_, failed) != failed) apply_drain();
}

void ListenerManager::apply_drain() {
  config::environment.draining = health_check_failed_ || request_;
  const io::Millis spread = drain_.gradual ? drain_.time : 0;
  for (const auto& listener : listeners_) {
    std::optional<Drain> drain;
    if (request_ && (!request_->inbound_only || listener->is_inbound())) drain = {spread, spread};
    if (health_check_failed_ && listener->drains_on_failed_health_check()) drain = {spread, 0};
    for (const auto& filter : listener->filters()) filter->set_drain(drain);
  }
}

void ListenerManager::stop_listening() {
  for (const auto& listener : listeners_) {
    if (listener->is_stopped() || (request_ && request_->inbound_only && !listener->is_inbound()))
      continue;
    listener->stop();
    stats::named("listener_manager.listener_stopped", stats::Kind::counter).add();
  }
}

void ListenerManager::set_paused(bool paused) {
  for (const auto& listener : listeners_) {
    if (!listener->facts().bypasses_overload) listener->set_paused(paused);
  }
}

void ListenerManager::shed_memory(size_t at_least) {
  for (const auto& listener : listeners_) {
    if (listener->facts().bypasses_overload) continue;
    for (const auto& filter : listener->filters()) filter->shed_memory(at_least);
  }
}

}  // namespace mortise::net
