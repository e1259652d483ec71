#include "server.hpp"

namespace http1 {
namespace {

using mortise::Buffer;
using mortise::OutgoingHeaders;
using mortise::services;

/// Drops the empty lines that some clients send after a body. True if a request follows them.
bool skip_to_request(Buffer input) {
  while (!input.empty()) {
    if (input.slices()[0].data[0] != '\r') return true;
    if (input.size() < kLineEnd.size()) return false;
    const mt_str start = services.buffer->linearize(input.raw(), kLineEnd.size());
    if (mortise::view(start) != kLineEnd) return true;
    input.drain(kLineEnd.size());
  }
  return false;
}

}  // namespace

mt_receive_result Server::read(Buffer input, bool eof) {
  if (!current_.exchange && !retired_) {
    if (!skip_to_request(input)) return MT_RECEIVE_MORE;
    current_.exchange = services.codec->accept(&link_);
  }
  if (current_.exchange && !reader_.finished()) {
    const mt_receive_result result = read_message(input, eof);
    if (!reader_.finished()) return result;
  }
  // A pipelined request waits for its turn, unless that will never come. With none waiting, reading
  // goes on, so that the host sees the client leave.
  if (retired_) input.drain();
  return skip_to_request(input) ? MT_RECEIVE_STALLED : MT_RECEIVE_MORE;
}

Verdict Server::read_head(FieldBlock& block) {
  RequestHead head;
  const Verdict fault = parse_request(block, settings_, link_, head);
  current_.asked.head = head.method == "HEAD";
  current_.http_10 = head.http_10;
  if (head.http_10) current_.exchange->protocol = MT_HTTP10;
  if (fault) {
    if (head.whole) services.codec->headers(current_.exchange, head.headers, false);
    if (!can_outlive(*fault, head)) return fault;
    reader_.expect_body(Framing::kNoBody);
    report(*fault);
    return nullptr;
  }
  if (head.tunnel != mortise::Tunnel::kNone) {
    current_.asked.tunnel = head.tunnel;
    current_.tunnel = TunnelState::kAsked;
    head.framing = Framing::kUntilClose;
  }
  report_final_head(head);
  return nullptr;
}

/// Whether the connection can serve more after this request is refused.
bool Server::can_outlive(const Fault& fault, const RequestHead& head) const {
  return settings_.reset_on_invalid.value_or(link_.reset_on_invalid) &&
         (&fault == &kMissingHost || &fault == &kBadHost) && head.keep_alive &&
         head.framing == Framing::kNoBody;
}

void Server::report(const Fault& fault) {
  services.codec->reject(current_.exchange, fault.status, mortise::str(fault.details));
}

bool Server::write_head(const mt_part& part) {
  const OutgoingHeaders headers(part.headers);
  if (!headers.is_response(current_.asked.tunnel)) return false;
  if (mt_status_is_interim(headers.status)) {
    if (part.end || mortise::body_size(part) != 0) return false;
    if (!current_.http_10) write_interim_head(headers);
    return true;
  }

  if (current_.tunnel == TunnelState::kAsked) {
    const bool accepted = mortise::accepts_tunnel(current_.asked.tunnel, headers.status);
    settle_tunnel(accepted);
    if (accepted) return write_tunnel_head(headers, part);
  }

  const bool has_body = mortise::response_has_body(headers.status, current_.asked.head);
  const bool may_chunk = !current_.http_10;
  if (!begin_body(has_body ? BodyWriter(headers, part, settings_, may_chunk) : BodyWriter(),
                  part)) {
    return false;
  }
  if (must_close(part)) retire();

  HeadWriter writer(link_.output, headers, settings_);
  writer.status_line(current_.http_10 && settings_.accept_http_10);
  writer.given_fields();
  write_framing(headers, writer);
  if (retired_) {
    writer.field(MT_TOKEN_CONNECTION, "close");
  } else if (current_.http_10) {
    writer.field(MT_TOKEN_CONNECTION, "keep-alive");
  }
  writer.finish();
  return true;
}

bool Server::write_tunnel_head(const OutgoingHeaders& headers, const mt_part& part) {
  if (!begin_body(BodyWriter::unframed(), part)) return false;
  HeadWriter writer(link_.output, headers, settings_);
  writer.status_line(current_.http_10);
  writer.given_fields();
  if (current_.asked.tunnel == mortise::Tunnel::kUpgrade) writer.upgrade_fields();
  writer.finish();
  return true;
}

void Server::write_interim_head(const OutgoingHeaders& headers) {
  HeadWriter writer(link_.output, headers, settings_);
  writer.status_line(false);
  writer.given_fields();
  writer.finish();
}

void Server::write_framing(const OutgoingHeaders& headers, HeadWriter& writer) const {
  const Framing framing = current_.body.framing();
  if (framing == Framing::kChunked) {
    writer.field(MT_TOKEN_TRANSFER_ENCODING, "chunked");
  } else if (headers.length.declared() && mortise::status_allows_length(headers.status)) {
    writer.field(MT_TOKEN_CONTENT_LENGTH, headers.length_text);
  } else if (framing == Framing::kLength) {
    writer.field(MT_TOKEN_CONTENT_LENGTH, "0");
  } else if (current_.asked.head && !current_.http_10 &&
             mortise::response_has_body(headers.status, /*answers_head=*/false)) {
    // What a GET would have been told.
    writer.field(MT_TOKEN_TRANSFER_ENCODING, "chunked");
  }
}

bool Server::must_close(const mt_part& first) const {
  // A response that has only begun leaves the request time to end.
  const bool leaves_request_unread = first.end && !reader_.finished();
  return draining_ || leaves_request_unread || current_.body.framing() == Framing::kUntilClose;
}

}  // namespace http1
