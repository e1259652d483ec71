#include "client.hpp"

namespace http1 {
namespace {

using mortise::services;
using mortise::str;

/// Whether a request with no body should say so. Some servers answer 411 otherwise.
bool expects_body(std::string_view method) {
  return method != "GET" && method != "HEAD" && method != "DELETE" && method != "TRACE";
}

}  // namespace

mt_receive_result Client::receive(mortise::Buffer input, bool eof) {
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
  if (const Verdict fault = parse_response(block, current_.head_request, link_, head)) return fault;
  if (!mt_status_is_interim(head.status)) {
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
  if (!begin_body(BodyWriter(headers, part, settings_, /*may_chunk=*/true), part)) return false;
  current_.head_request = headers.method == "HEAD";

  HeadWriter writer(link_.output, headers, settings_);
  writer.request_line();
  writer.field("host", headers.authority);
  writer.given_fields();
  if (current_.body.framing() == Framing::kChunked) {
    writer.field("transfer-encoding", "chunked");
  } else if (headers.length.declared()) {
    writer.field("content-length", headers.length_text);
  } else if (expects_body(headers.method)) {
    writer.field("content-length", "0");
  }
  if (retired_) writer.field("connection", "close");
  writer.finish();
  return true;
}

}  // namespace http1
