#include "net/link.hpp"

namespace mortise::net {
namespace {

// A client that sends and never reads must not make us queue answers without end. This is well
// above the buffer limit, which streams overshoot by a piece each.
constexpr size_t kUnsentLimitFactor = 4;

}  // namespace

Link::Link(bool is_server, HeaderLimits limits)
    : mt_link{
          .max_header_bytes = limits.bytes, .max_header_count = limits.count, .server = is_server} {
}

Link::~Link() {
  for (Exchange& exchange : exchanges_) exchange.report({MT_RESET_CONNECTION_LOST});
  close_codec();
}

void Link::set_connection(std::unique_ptr<Connection> connection) {
  connection_ = std::move(connection);
  connection_->set_handler(*this);
}

void Link::open_codec(CodecRef codec) {
  output = &connection_->output();
  buffer_limit = connection_->buffer_limit();
  secure = connection_->tls() != nullptr;
  codec_ = std::move(codec);
  session_ = this->codec().open(codec_->get().config(), this);
  if (session_ == nullptr) fail(MT_RESET_CONNECTION_LOST, "codec_refused_to_open");
  connection_->flush();
}

void Link::swap_codec(CodecRef codec) {
  close_codec();
  open_codec(std::move(codec));
}

void Link::close_codec() {
  if (session_) codec().close(std::exchange(session_, nullptr));
  while (Exchange* exchange = exchanges_.pop_front()) exchange->link_ = nullptr;
  exchange_count_ = 0;
  codec_ = {};
  codec_timer_.reset();
}

void Link::on_codec_timer() {
  if (state_ == State::failed || !codec().timer) return;
  codec().timer(session_);
  connection_->flush();
}

void Link::on_input() {
  if (state_ == State::failed) return;
  const bool broken = !connection_->failure().empty();
  // A broken connection is no end of input: it must not complete a body that runs until the close.
  const bool eof = connection_->ended() && !broken;
  stalled_ = codec().receive(session_, &connection_->input, eof) == MT_RECEIVE_STALLED;
  // A server goes on reading while nothing is left over, so that it sees its client go.
  if (server && (broken || connection_->input.empty())) stalled_ = false;
  connection_->flush();
  if (connection_->ended() && !stalled_ && (broken || !stays_open_)) {
    return fail(MT_RESET_CONNECTION_LOST, connection_->failure());
  }
  update_reading();
  on_room_changed();
}

void Link::update_reading() {
  const bool flooded = server && connection_->unsent() > kUnsentLimitFactor * buffer_limit &&
                       connection_->output_full();
  connection_->set_reading(!stalled_ && !flooded);
}

void Link::on_output_drained() {
  for (Exchange& exchange : exchanges_) exchange.owner_.schedule();
  update_reading();
  retry_if_stalled();
}

void Link::retry_if_stalled() {
  if (stalled_) task_.schedule();
}

void Link::after_exchange_closed() {
  connection_->flush();
  if (stalled_ || state_ != State::serving) task_.schedule();
  on_room_changed();
}

void Link::send_drain(mt_drain_stage stage) {
  if (has_codec() && state_ != State::failed) {
    codec().drain(session_, stage);
    connection_->flush();
  }
  if (stage == MT_DRAIN_FINAL) retire();
}

void Link::retire() { leave_service(State::retired); }

void Link::fail(mt_reset_reason reason, std::string_view details) {
  for (Exchange& exchange : exchanges_) exchange.report({reason, details});
  leave_service(State::failed);
}

void Link::leave_service(State state) {
  const State before = std::exchange(state_, std::max(state_, state));
  if (before == State::serving) on_out_of_service();
  task_.schedule();
}

void Link::run() {
  if (state_ == State::failed || (state_ == State::retired && exchange_count_ == 0)) {
    state_ = State::failed;
    close_codec();
    connection_->close();
  } else if (stalled_ && !(server && exchange_count_ == 0 && connection_->output_full())) {
    on_input();  // A pipelined request waits until the answers before it are being read.
  }
}

void Link::on_closed() {
  fail(MT_RESET_CONNECTION_LOST, connection_->failure());
  delete this;
}

}  // namespace mortise::net
