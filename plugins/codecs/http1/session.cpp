#include "session.hpp"

namespace http1 {

using mortise::Buffer;
using mortise::services;

mt_receive_result Session::read_message(Buffer input, bool eof) {
  if (!current_.unreadable) {
    Verdict fault = read_heads(input);
    if (!fault && reader_.in_body()) {
      if (current_.paused && !input.empty()) return MT_RECEIVE_STALLED;
      fault = read_body(input, eof);
    }
    if (!fault) return MT_RECEIVE_MORE;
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
  reader_.expect_body(head);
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
  if (write(part)) return true;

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
  current_.body.write(part, link_.output, settings_);
  if (part.end) current_.sending = Sending::kFinished;
  return true;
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
