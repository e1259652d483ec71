#include "peer.hpp"

#include <doctest/doctest.h>

#include <mortise/headers.hpp>

namespace codec_test {
namespace {

using mortise::str;
using mortise::view;
using mortise::io::Buffer;

Peer& peer_of(mt_link* link) { return *static_cast<Peer*>(link); }

Exchange& open_exchange(mt_exchange* raw) {
  auto& exchange = *static_cast<Exchange*>(raw);
  if (!exchange.memory) FAIL_CHECK("a report on a closed exchange");
  return exchange;
}

Exchange& receiving_exchange(mt_exchange* raw) {
  Exchange& exchange = open_exchange(raw);
  if (exchange.received.end || exchange.rejected != 0) FAIL_CHECK("a report after the last");
  return exchange;
}

Fields copy_of(mortise::Headers headers) {
  Fields fields;
  for (const mt_header& header : headers) {
    if (header.token != mt_token_of(header.name)) FAIL_CHECK("a header with the wrong token");
    fields.emplace_back(view(header.name), view(header.value));
  }
  return fields;
}

std::string take_all(Buffer& buffer) {
  std::string bytes(buffer.size, '\0');
  buffer.copy_out(bytes);
  buffer.clear();
  return bytes;
}

void on_headers(mt_exchange* raw, mt_headers* headers, bool end) {
  Exchange& exchange = receiving_exchange(raw);
  if (const unsigned status = mt_headers_status(headers); mt_status_is_interim(status)) {
    exchange.interim.push_back(status);
    return;
  }
  exchange.received.headers = copy_of(headers);
  exchange.received.end = end;
}

void on_body(mt_exchange* raw, bool end, mt_headers* trailers) {
  Exchange& exchange = receiving_exchange(raw);
  if (exchange.received.headers.empty()) FAIL_CHECK("a body before the headers");
  exchange.received.body += take_all(Buffer::from(exchange.body));
  if (trailers != nullptr) exchange.received.trailers = copy_of(trailers);
  exchange.received.end = end;
}

void on_reset(mt_exchange* raw, mt_reset_reason reason, mt_str) {
  Exchange& exchange = open_exchange(raw);
  if (exchange.reset) FAIL_CHECK("a second reset");
  exchange.reset = reason;
}

}  // namespace

std::string Message::operator[](std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (key == name) return value;
  }
  return "(none)";
}

Fields request(const std::string& method, const std::string& path, const Fields& more) {
  Fields fields = {{":authority", "a"}, {":method", method}, {":path", path}, {":scheme", "http"}};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

Fields response(unsigned status, const Fields& more) {
  Fields fields = {{":status", std::to_string(status)}};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

const mt_codec_service Peer::kService = {
    .size = sizeof(mt_codec_service),
    .accept = [](mt_link* link) -> mt_exchange* { return &peer_of(link).new_exchange(); },
    .headers = on_headers,
    .body = on_body,
    .reject = [](mt_exchange* exchange, unsigned status,
                 mt_str) { receiving_exchange(exchange).rejected = status; },
    .reset = on_reset,
    .writable = [](mt_exchange* exchange) { ++open_exchange(exchange).writable; },
    .retire = [](mt_link* link) { peer_of(link).retired = true; },
    .fail = [](mt_link* link, mt_str details) { peer_of(link).failure = view(details); },
    .start_timer = [](mt_link* link, uint64_t delay_ms) { peer_of(link).timer_ms = delay_ms; },
    .resume_input = [](mt_link* link) { peer_of(link).input_resumed = true; },
    .end_output = [](mt_link* link) { peer_of(link).output_ended = true; },
    .stay_open = [](mt_link* link) { peer_of(link).stays_open = true; },
    .give_up = [](mt_link* link, mt_str details) { peer_of(link).failure = view(details); }};

Peer::Peer(const LoadedCodec& codec, Role role)
    : mt_link{.output = &output_,
              .max_header_bytes = kMaxHeaderBytes,
              .max_header_count = kMaxHeaderCount,
              .buffer_limit = kBufferLimit,
              .server = role == Role::kServer},
      codec_(codec.functions()),
      session_(codec_.open(codec.config(), this)) {}

mt_receive_result Peer::receive(std::string_view bytes, bool eof) {
  if (!bytes.empty()) {
    // Passing through another buffer lets large pieces arrive as slices of their own.
    Buffer piece;
    piece.append(bytes);
    input_.take(piece);
  }
  return codec_.receive(session_, &input_, eof);
}

std::string Peer::written() { return take_all(output_); }

Exchange& Peer::new_exchange() {
  Exchange& exchange = exchanges.emplace_back();
  exchange.memory.reset(mortise::io::Arena::create());
  exchange.arena = exchange.memory.get();
  exchange.body = exchange.memory->make<Buffer>();
  exchange.stream = nullptr;
  exchange.protocol = codec_.protocol;
  return exchange;
}

mt_headers* Peer::make_headers(Exchange& exchange, const Fields& fields) {
  if (fields.empty()) return nullptr;
  mt_headers* headers = mt_headers_create(exchange.arena, fields.size());
  for (const auto& [name, value] : fields) {
    mt_headers_push(headers, mt_token_of(str(name)), mt_arena_copy(exchange.arena, str(name)),
                    mt_arena_copy(exchange.arena, str(value)));
  }
  return headers;
}

Exchange& Peer::start(const Message& part) {
  Exchange& exchange = new_exchange();
  send(exchange, part);
  return exchange;
}

bool Peer::send(Exchange& exchange, const Message& part) {
  Buffer body;
  if (!part.body.empty()) body.append(part.body);
  const bool writable = send_part(exchange, {.headers = make_headers(exchange, part.headers),
                                             .body = body.empty() ? nullptr : &body,
                                             .trailers = make_headers(exchange, part.trailers),
                                             .end = part.end});
  if (!body.empty()) FAIL_CHECK("send left some of the body");
  return writable;
}

void Peer::close(Exchange& exchange) {
  codec_.close_stream(session_, &exchange);
  exchange.memory.reset();
}

void Connection::settle() {
  while (client.output->size != 0 || server.output->size != 0) {
    server.receive(client.written());
    client.receive(server.written());
  }
}

}  // namespace codec_test
