#include "client.hpp"

namespace http1 {
namespace {

using mortise::services;
using mortise::str;
using mortise::Tunnel;

/// Whether a request with no body should say so. Some servers answer 411 otherwise.
bool expects_body(std::string_view method) {
  return method != "GET" && method != "HEAD" && method != "DELETE" && method != "TRACE" &&
         method != "CONNECT";
}

}  // namespace

mt_receive_result Client::read(mortise::Buffer input, bool eof) {
  if (current_.exchange && !reader_.finished()) {
    const mt_receive_result result = read_message(input, eof);
    if (!reader_.finished()) return result;
  }
  if (input.empty()) return MT_RECEIVE_MORE;

  // These bytes answer nothing, and must not be taken for the next response.
  input.drain();
  if (current_.exchange) {
    retire();
  } else {
    services.codec->fail(&link_, str("http1.unsolicited_response"));
  }
  return MT_RECEIVE_MORE;
}

Verdict Client::read_head(FieldBlock& block) {
  ResponseHead head;
  if (const Verdict fault = parse_response(block, current_.asked, settings_, link_, head))
    return fault;
  if (!mt_status_is_interim(head.status)) {
    if (current_.tunnel == TunnelState::kAsked) {
      settle_tunnel(mortise::accepts_tunnel(current_.asked.tunnel, head.status));
    }
    report_final_head(head);
    return nullptr;
  }
  if (++current_.interim_responses > mortise::kMaxInterimResponses) return &kTooManyInterim;
  services.codec->headers(current_.exchange, head.headers, false);
  return nullptr;
}

void Client::report(const Fault& fault) {
  services.codec->reset(current_.exchange, MT_RESET_PROTOCOL_ERROR, str(fault.details));
}

bool Client::write_head(const mt_part& part) {
  const mortise::OutgoingHeaders headers(part.headers);
  if (!headers.is_request()) return false;
  const Tunnel tunnel = headers.tunnel();
  const BodyWriter body = tunnel == Tunnel::kNone
                              ? BodyWriter(headers, part, settings_, /*may_chunk=*/true)
                              : BodyWriter();
  if (!begin_body(body, part)) return false;
  current_.asked = {.head = headers.method == "HEAD", .tunnel = tunnel};

  HeadWriter writer(link_.output, headers, settings_);
  writer.request_line(settings_, link_.secure);
  writer.host_field();
  writer.given_fields();
  if (body.framing() == Framing::kChunked) {
    writer.field(MT_TOKEN_TRANSFER_ENCODING, "chunked");
  } else if (headers.length.declared() && tunnel == Tunnel::kNone) {
    writer.field(MT_TOKEN_CONTENT_LENGTH, headers.length_text);
  } else if (expects_body(headers.method)) {
    writer.field(MT_TOKEN_CONTENT_LENGTH, "0");
  }
  if (tunnel == Tunnel::kUpgrade) writer.upgrade_fields();
  if (tunnel == Tunnel::kNone && retired_) writer.field(MT_TOKEN_CONNECTION, "close");
  writer.finish();

  if (tunnel != Tunnel::kNone) {
    current_.tunnel = TunnelState::kAsked;
    retire();
  }
  return true;
}

}  // namespace http1
