#include "session.hpp"

namespace http1 {

using mortise::Buffer;
using mortise::services;

mt_receive_result Session::receive(Buffer input, bool eof) {
  const mt_receive_result result = read(input, eof);
  if (eof && current_.tunnel == TunnelState::kOpen) services.codec->stay_open(&link_);
  return result;
}

mt_receive_result Session::read_message(Buffer input, bool eof) {
  if (!current_.unreadable) {
    const size_t size_before = input.size();
    Verdict fault = read_heads(input);
    const bool in_body = !fault && reader_.in_body();
    const bool undecided = current_.tunnel == TunnelState::kAsked;
    const bool stalled = in_body && (current_.paused || undecided) && !input.empty();
    if (in_body && !stalled && !undecided) fault = read_body(input, eof);
    current_.exchange->bytes_received += size_before - input.size();
    if (!fault) return stalled ? MT_RECEIVE_STALLED : MT_RECEIVE_MORE;
    current_.unreadable = true;
    report(*fault);
    retire();
  }
  // Nothing after a fault can be trusted to start a message.
  input.drain();
  return MT_RECEIVE_MORE;
}

Verdict Session::read_heads(Buffer input) {
  while (reader_.in_head()) {
    std::optional<FieldBlock> block;
    const Verdict fault = reader_.read_block(input, *current_.exchange->arena, block);
    if (!block) return fault;
    if (const Verdict head_fault = read_head(*block)) return head_fault;
  }
  return nullptr;
}

void Session::report_final_head(const Head& head) {
  reader_.expect_body(head.framing, head.length.remaining());
  services.codec->headers(current_.exchange, head.headers, reader_.finished());
  if (!head.keep_alive) retire();
}

Verdict Session::read_body(Buffer input, bool eof) {
  mt_exchange& exchange = *current_.exchange;
  const size_t size_before = exchange.body->size;
  const Verdict fault = reader_.read_body(input, eof, exchange);
  if (reader_.finished()) {
    services.codec->body(&exchange, true, settings_.enable_trailers ? reader_.trailers() : nullptr);
  } else if (exchange.body->size != size_before) {
    services.codec->body(&exchange, false, nullptr);
  }
  return fault;
}

bool Session::send(mt_exchange& exchange, const mt_part& part) {
  current_.exchange = &exchange;
  const size_t size_before = link_.output->size;
  const bool valid = write(part);
  exchange.bytes_sent += link_.output->size - size_before;
  if (valid) return !current_.owes_writable;

  mortise::discard_body(part);
  if (std::exchange(current_.sending, Sending::kFailed) != Sending::kFailed) {
    services.codec->reset(&exchange, MT_RESET_INVALID_SEND, mortise::str("http1.invalid_send"));
    retire();
  }
  return true;
}

bool Session::write(const mt_part& part) {
  if (current_.sending == Sending::kHead) {
    if (!part.headers || !write_head(part)) return false;
    const bool was_interim = current_.sending == Sending::kHead;
    if (was_interim) return true;
  } else if (current_.sending != Sending::kBody || part.headers || !current_.body.admit(part)) {
    return false;
  }
  if (current_.tunnel == TunnelState::kAsked) {
    hold(part);
  } else {
    write_body(part);
  }
  if (part.end) current_.sending = Sending::kFinished;
  return true;
}

void Session::write_body(const mt_part& part) {
  current_.body.write(part, link_.output, settings_);
  if (part.end && current_.tunnel == TunnelState::kOpen) services.codec->end_output(&link_);
}

/// A server that refuses the tunnel would read these bytes as another request.
void Session::hold(const mt_part& part) {
  mt_part& early = current_.early;
  if (!early.body) early.body = services.buffer->create(current_.exchange->arena);
  if (part.body) Buffer(early.body).take(part.body);
  early.end = part.end;
  current_.owes_writable = early.end || early.body->size > link_.buffer_limit;
}

void Session::settle_tunnel(bool accepted) {
  current_.tunnel = accepted ? TunnelState::kOpen : TunnelState::kRefused;
  if (link_.server) {
    if (!accepted) reader_.expect_body(Framing::kNoBody);
    services.codec->resume_input(&link_);
    return;
  }
  if (accepted) {
    current_.body = BodyWriter::unframed();
    current_.exchange->bytes_sent += mortise::body_size(current_.early);
  }
  write_body(current_.early);
  if (std::exchange(current_.owes_writable, false)) services.codec->writable(current_.exchange);
}

bool Session::begin_body(const BodyWriter& body, const mt_part& first) {
  current_.body = body;
  current_.sending = Sending::kBody;
  return current_.body.admit(first);
}

void Session::close_stream(mt_exchange& exchange) {
  if (&exchange != current_.exchange) return;  // A client's, which sent nothing.
  if (!reader_.finished() || current_.sending != Sending::kFinished) retire();
  current_ = {};
  reader_.expect_head();
}

void Session::drain(mt_drain_stage stage) {
  draining_ = true;
  if (stage == MT_DRAIN_FINAL || !link_.server) retire();
}

void Session::retire() {
  if (!std::exchange(retired_, true)) services.codec->retire(&link_);
}

}  // namespace http1
