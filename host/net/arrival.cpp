#include "net/arrival.hpp"

#include "io/log.hpp"
#include "net/sockets.hpp"
#include "net/tls_session.hpp"

namespace mortise::net {
namespace {

constexpr size_t kMostInspectedBytes = size_t{64} * 1024;

}  // namespace

Arrival::Arrival(io::Descriptor socket, io::LocalRef<ConnectionInfo> info,
                 std::shared_ptr<const ListenerConfig> config,
                 plugin::PinRef<ListenerFilters> filters)
    : config_(std::move(config)), info_(std::move(info)), filters_(std::move(filters)) {
  Connection::Handler& handler = *this;
  connection_ = std::make_unique<Connection>(std::move(socket), config_->buffer_limit, handler);
}

void Arrival::start(std::unique_ptr<Connection::Attachment> admission) {
  connection_->attach(std::move(admission));
  if (filters_->get().instances.empty()) return choose_chain();
  timer_.start_unless_zero(config_->inspection_timeout);
  inspect();
}

void Arrival::on_input() {
  if (chain_ == nullptr && !connection_->ended()) return inspect();
  // Until the handshake is over, this is called only when the connection ends.
  if (chain_ && !connection_->failure().empty()) {
    config_->stats[ssl_connection_error].add();
    io::log(MT_LOG_DEBUG, "listener", info_->peer.text(), ": ", connection_->failure());
  }
  connection_->close();
}

void Arrival::inspect() {
  if (!arena_) arena_.reset(io::Arena::create());
  facts_.arena = arena_.get();
  const auto& instances = filters_->get().instances;
  for (; next_filter_ < instances.size(); ++next_filter_) {
    const plugin::Instance& filter = *instances[next_filter_];
    const auto table = filter.vtable<mt_listener_filter>();
    if (table.wants_original_destination) {
      const std::optional<Address> original =
          original_destination(connection_->descriptor(), info_->local);
      if (original) facts_.original_destination = str(arena_->copy(original->text()));
    }
    const std::string_view bytes = connection_->input.linearize();
    const mt_inspection result = table.inspect(filter.config(), str(bytes), &facts_);
    if (result == MT_INSPECT_DONE) {
      take_findings();
      continue;
    }
    if (result != MT_INSPECT_MORE || bytes.size() > kMostInspectedBytes) connection_->abort("");
    return;
  }
  choose_chain();
}

void Arrival::take_findings() {
  connection_->input.drain(std::exchange(facts_.consumed, 0));
  if (auto source = Address::parse(view(std::exchange(facts_.source, {})))) {
    if (!info_->replaced_peer) info_->replaced_peer = std::make_unique<Address>(info_->peer);
    info_->peer = *std::move(source);
  }
  if (auto destination = Address::parse(view(std::exchange(facts_.destination, {})))) {
    info_->local = *std::move(destination);
    info_->local_restored = true;
  }
}

void Arrival::choose_chain() {
  filters_ = {};
  timer_.stop();
  chain_ = config_->choose_chain(*info_, facts_);
  if (chain_ == nullptr) {
    config_->stats[no_filter_chain_match].add();
    return connection_->abort("");
  }
  info_->server_name = view(facts_.server_name);
  arena_.reset();
  if (!chain_->tls) return hand_over();
  timer_.start_unless_zero(chain_->handshake_timeout);
  connection_->start_tls(std::make_unique<TlsSession>(chain_->tls));
}

void Arrival::on_open() {
  config_->stats[ssl_handshake].add();
  const TlsSession& tls = *connection_->tls();
  info_->tls = tls.facts();
  info_->protocol = tls.protocol();
  if (!tls.server_name().empty()) info_->server_name = tls.server_name();

  hand_over();
}

void Arrival::hand_over() {
  chain_->serve(std::move(connection_), std::move(info_));
  delete this;
}

void Arrival::on_timeout() {
  config_
      ->stats[chain_ ? downstream_cx_transport_socket_connect_timeout : downstream_pre_cx_timeout]
      .add();
  if (chain_ == nullptr && config_->continue_after_inspection_timeout) return choose_chain();
  connection_->abort("");
}

}  // namespace mortise::net
