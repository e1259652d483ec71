#pragma once

#include <new>
#include <type_traits>

#include <mortise/codec.hpp>

namespace http2 {

/// The codec's side of an exchange. It lives in the exchange's arena, so `close_stream` makes
/// nghttp2 forget it.
struct Stream {
  enum class Receiving { kHead, kBody, kFinished, kIgnoring };
  enum class Sending { kHead, kBody, kFinished };

  static Stream& of(mt_exchange& exchange) {
    if (exchange.stream == nullptr) {
      exchange.stream = new (mt_arena_alloc(exchange.arena, sizeof(Stream))) Stream{&exchange};
    }
    return *static_cast<Stream*>(exchange.stream);
  }

  /// Whether the whole of our message is in the link's output.
  bool sent_whole() const { return sending == Sending::kFinished && !data_queued; }

  mt_exchange* exchange;
  int32_t id = 0;
  bool open = false;   ///< nghttp2 knows the stream, and points here.
  bool ended = false;  ///< The host has been told all there is to tell; sends are dropped.
  bool reset_by_peer = false;
  bool head_request = false;

  mortise::Tunnel tunnel = mortise::Tunnel::kNone;
  std::string_view upgrade;  ///< The protocol that a client asked for.
  mt_part held{};            ///< All of an upgrade's request, until the peer's SETTINGS come.

  Receiving receiving = Receiving::kHead;
  mortise::BodyLength expected;
  unsigned interim_responses = 0;
  bool paused = false;
  size_t withheld_credit = 0;

  Sending sending = Sending::kHead;
  mortise::BodyLength length;
  bool body_forbidden = false;
  bool data_queued = false;  ///< nghttp2 will ask for `unsent`, when the peer's credit allows.
  bool owes_writable = false;
  mt_buffer* unsent = nullptr;     ///< The part's own body during a send, or else `backlog`.
  mt_buffer* backlog = nullptr;    ///< Made when a body first has to wait.
  mt_headers* trailers = nullptr;  ///< To follow `unsent`.
};

static_assert(std::is_trivially_destructible_v<Stream>);

}  // namespace http2
