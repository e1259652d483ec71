#include "http/network_session.hpp"

#include "http/services.hpp"

namespace mortise::http {

std::vector<const plugin::Generation*> SessionConfig::generations() const {
  std::vector<const plugin::Generation*> all;
  for (const Filter& filter : filters) {
    all.push_back(&filter.instance->generation());
    filter.logs.add_generations(all);
  }
  return all;
}

WorkerSessions::~WorkerSessions() {
  while (NetworkSession* session = sessions.pop_front()) session->on_closed();
}

void NetworkSession::serve(WorkerSessions& sessions, std::unique_ptr<net::Connection> connection,
                           io::LocalRef<net::ConnectionInfo> info) {
  auto session = std::make_unique<NetworkSession>(sessions.config, *connection, std::move(info));
  NetworkSession& self = *session;
  sessions.sessions.push_back(self);
  connection->set_handler(self);
  connection->attach(std::move(session));
  self.owned_ = std::move(connection);
  self.task_.schedule();
}

NetworkSession::NetworkSession(plugin::PinRef<SessionConfig> config, net::Connection& connection,
                               io::LocalRef<net::ConnectionInfo> info)
    : config_(std::move(config)),
      connection_(connection),
      slots_(arena_->make_array<Slot>(config_->get().filters.size())) {
  info_.arena = arena_.get();
  info_.connection = std::move(info);
  info_.client_ip = info_.connection->peer.ip_text();
  scope_.subject = this;
  scope_.pin = config_.get();
  scope_.buffer_limit = connection.buffer_limit();
}

NetworkSession::~NetworkSession() {
  closing_ = true;
  task_.unlink();
  info_.ended_us = io::Loop::current().now_us();
  scope_.close();
  for (Slot& slot : slots_.first(started_)) {
    if (slot.filter->vtable.finish) slot.filter->vtable.finish(&slot);
    slot.filter->logs.write(info_, LogType::end);
  }
}

void NetworkSession::on_closed() {
  const std::unique_ptr<net::Connection> doomed = std::move(owned_);
}

void NetworkSession::on_input() {
  if (!connection_.failure().empty()) return close(/*flush=*/false);
  task_.schedule();
}

upstream::Steering NetworkSession::steering() {
  const net::ConnectionInfo& connection = *info_.connection;
  return {.original_destination =
              connection.local_restored ? std::string_view(connection.local.text()) : ""};
}

void NetworkSession::start_filters() {
  while (started_ < slots_.size() && pauses_ == 0 && !closing_) {
    Slot& slot = slots_[started_];
    slot.session = this;
    slot.filter = &config_->get().filters[started_++];
    slot.set_up(*slot.filter->instance, scope_, *arena_, slot.filter->vtable.state_size);
    if (slot.filter->vtable.start) slot.filter->vtable.start(&slot);
  }
}

void NetworkSession::run() {
  if (std::exchange(flushes_, false)) connection_.close();
  if (!owned_) return;
  start_filters();
  if (closing_) return;
  const net::NetworkFilter::Serve& next = config_->get().next;
  if (next && pauses_ == 0) {
    unlink();
    connection_.set_reading(true);
    return next(std::move(owned_), info_.connection);
  }
  if (!next && started_ == slots_.size()) deliver(slots_.back());
  if (closing_) return;
  if (told_end_ && wrote_end_) return close(/*flush=*/true);
  // While there is little waiting, reading goes on through a pause, so that a reset is seen.
  connection_.set_reading(pauses_ == 0 || connection_.input.empty());
}

void NetworkSession::deliver(Slot& terminal) {
  const mt_network_filter& hooks = terminal.filter->vtable;
  if (owes_writable_ && !connection_.output_full()) {
    owes_writable_ = false;
    if (hooks.writable) hooks.writable(&terminal);
  }
  io::Buffer& input = connection_.input;
  if (closing_ || pauses_ != 0 || told_end_ || (input.size == offered_ && !connection_.ended()))
    return;
  info_.body_received += input.size - offered_;
  told_end_ = connection_.ended();
  hooks.data(&terminal, &input, told_end_);
  offered_ = input.size;
}

bool NetworkSession::write(io::Buffer* data, bool end) {
  if (closing_ || wrote_end_ || !owned_) {
    if (data) data->clear();
    return true;
  }
  if (data) {
    info_.body_sent += data->size;
    connection_.output().take(*data);
    connection_.flush();
  }
  if (end) {
    wrote_end_ = true;
    connection_.end_output();
    task_.schedule();
  }
  owes_writable_ = owes_writable_ || connection_.output_full();
  return !owes_writable_;
}

void NetworkSession::close(bool flush) {
  if (std::exchange(closing_, true)) return;
  scope_.close();
  if (flush) {
    // The filter may be in the middle of reading the input, which closing empties.
    flushes_ = true;
    task_.schedule();
  } else {
    connection_.abort("");
  }
}

void NetworkSession::pause(Slot& slot, bool paused) {
  if (std::exchange(slot.pauses, paused) == paused) return;
  pauses_ += paused ? 1 : -1;
  // What the filter left when it paused is offered again.
  if (!paused) info_.body_received -= std::exchange(offered_, 0);
  if (!closing_) task_.schedule();
}

/// The functions of mt_connection_service.
struct ConnectionService {
  static NetworkSession::Slot& slot(mt_owner* filter) {
    return *static_cast<NetworkSession::Slot*>(filter);
  }

  static bool write(mt_owner* filter, mt_buffer* data, bool end) {
    return slot(filter).session->write(static_cast<io::Buffer*>(data), end);
  }
  static void close(mt_owner* filter, bool flush) { slot(filter).session->close(flush); }
  static void pause(mt_owner* filter, bool paused) {
    slot(filter).session->pause(slot(filter), paused);
  }
  static const mt_stream_info* info(mt_owner* filter) { return &slot(filter).session->summary(); }
  static void log_now(mt_owner* filter) {
    slot(filter).filter->logs.write(slot(filter).session->info(), LogType::periodic);
  }
};

const mt_connection_service kConnectionService{.size = sizeof(mt_connection_service),
                                               .write = ConnectionService::write,
                                               .close = ConnectionService::close,
                                               .pause = ConnectionService::pause,
                                               .info = ConnectionService::info,
                                               .log_now = ConnectionService::log_now};

}  // namespace mortise::http
