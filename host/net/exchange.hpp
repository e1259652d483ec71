#pragma once

#include <optional>
#include <string_view>

#include <mortise/abi/codec.h>

#include "io/arena.hpp"
#include "io/loop.hpp"
#include "net/parcel.hpp"

namespace mortise::net {

class Link;

/// One request and its response on a link. The codec's reports collect here, and the owner's task
/// is scheduled to take them.
class Exchange : public mt_exchange, public io::Linked<Exchange> {
 public:
  struct Fault {
    mt_reset_reason reason;
    std::string_view details;
    unsigned status = 0;  ///< If not 0, the stream is alive and should be answered with this.
  };

  Exchange(io::Arena& stream_arena, io::Task& owner) : mt_exchange{&stream_arena}, owner_(owner) {
    body = &inbox.body;
  }
  ~Exchange() { close(); }

  void open(Link& link);

  /// Ends the exchange, cancelling the stream if it is unfinished. It may then be opened again.
  void close();

  /// Null before `open`, after `close`, and once the connection is lost.
  Link* link() const { return link_; }

  void send(const mt_part& part);

  /// Whether the sender should wait. The owner's task runs when that may have changed.
  bool blocked() const;

  /// Whether the codec is holding some of what was sent, for want of the peer's credit.
  bool codec_blocked() const { return codec_blocked_ && is_alive(); }

  void set_paused(bool paused);

  // What has been received and not yet taken. A fault comes after the rest.
  mt_headers* interim = nullptr;
  Parcel inbox;
  std::optional<Fault> fault;

  /// Whether the peer has sent anything on this exchange.
  bool heard = false;

 private:
  friend class Link;
  friend struct CodecService;

  bool is_alive() const { return link_ != nullptr && (!fault || fault->status != 0); }
  void report(Fault reported);

  io::Task& owner_;
  Link* link_ = nullptr;
  uint8_t interim_count_ = 0;
  bool codec_blocked_ = false;
  bool paused_ = false;
};

extern const mt_codec_service kCodecService;

}  // namespace mortise::net
