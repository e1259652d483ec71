// A connection's bytes as the bodies of one exchange.

#include "mortise/headers.hpp"
#include "net/codec.hpp"
#include "net/exchange.hpp"

namespace mortise::net {
namespace {

class Session {
 public:
  explicit Session(mt_link& link) : link_(link) {}

  static Session& of(void* session) { return *static_cast<Session*>(session); }

  mt_receive_result receive(io::Buffer& input, bool eof) {
    if (exchange_ == nullptr || (paused && !input.empty())) {
      return input.empty() ? MT_RECEIVE_MORE : MT_RECEIVE_STALLED;
    }
    if (eof) kCodecService.stay_open(&link_);
    if (ended_ || (input.empty() && !eof)) return MT_RECEIVE_MORE;
    ended_ = eof;
    exchange_->bytes_received += input.size;
    io::Buffer::from(exchange_->body).take(input);
    kCodecService.body(exchange_, eof, nullptr);
    return MT_RECEIVE_MORE;
  }

  void send(mt_exchange& exchange, const mt_part& part) {
    if (std::exchange(exchange_, &exchange) == nullptr) {
      const Headers connected = mt_headers_create(exchange.arena, 8);
      connected.set(MT_TOKEN_STATUS, "200");
      kCodecService.headers(&exchange, connected.raw(), false);
      kCodecService.retire(&link_);
      kCodecService.resume_input(&link_);
    }
    if (part.body) {
      exchange.bytes_sent += part.body->size;
      io::Buffer::from(link_.output).take(io::Buffer::from(part.body));
    }
    if (part.end) kCodecService.end_output(&link_);
  }

  void close_stream() { exchange_ = nullptr; }

  bool paused = false;

 private:
  mt_link& link_;
  mt_exchange* exchange_ = nullptr;
  bool ended_ = false;
};

constexpr mt_codec kVtable{
    .size = sizeof(mt_codec),
    .protocol = MT_HTTP11,
    .open = [](void*, mt_link* link) -> void* { return new Session(*link); },
    .close = [](void* session) { delete &Session::of(session); },
    .receive = [](void* session, mt_buffer* input,
                  bool eof) { return Session::of(session).receive(io::Buffer::from(input), eof); },
    .concurrency = [](void*) { return 1U; },
    .send =
        [](void* session, mt_exchange* exchange, const mt_part* part) {
          Session::of(session).send(*exchange, *part);
          return true;
        },
    .pause = [](void* session, mt_exchange*, bool paused) { Session::of(session).paused = paused; },
    .close_stream = [](void* session, mt_exchange*) { Session::of(session).close_stream(); },
    .drain = [](void*, mt_drain_stage) {},
};

}  // namespace

const std::shared_ptr<const Codec>& Codec::bytes() {
  static const auto codec = std::make_shared<const Codec>(Codec{nullptr, kVtable});
  return codec;
}

}  // namespace mortise::net
