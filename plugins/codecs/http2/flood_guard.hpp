#pragma once

#include "settings.hpp"

namespace http2 {

/// Holds a peer to the limits on frames that do no work, and on frames that it does not read.
class FloodGuard {
 public:
  struct Flood {
    mortise::LazyCounter Counters::* counter;
    std::string_view details;
  };

  static constexpr Flood kEmptyFrames{&Counters::empty_frames_flood,
                                      "http2.inbound_empty_frames_flood"};
  static constexpr Flood kPriorities{&Counters::priority_frames_flood,
                                     "http2.inbound_priority_frames_flood"};
  static constexpr Flood kWindowUpdates{&Counters::window_update_frames_flood,
                                        "http2.inbound_window_update_frames_flood"};
  static constexpr Flood kOutbound{&Counters::outbound_flood, "http2.outbound_frames_flood"};
  static constexpr Flood kOutboundControl{&Counters::outbound_control_flood,
                                          "http2.outbound_frames_flood"};

  FloodGuard(const FloodLimits& limits, const mt_link& link) : limits_(limits), link_(link) {}

  void on_stream_opened() { ++streams_; }

  /// Must be told of every byte that is added to the output.
  void on_written(size_t size) { written_ += size; }

  // These return null while the peer is within the limits.

  const Flood* on_received(const nghttp2_frame_hd& frame, size_t padding = 0) {
    switch (frame.type) {
      case NGHTTP2_HEADERS:
      case NGHTTP2_CONTINUATION:
      case NGHTTP2_DATA: {
        const bool empty = frame.length == padding && !(frame.flags & NGHTTP2_FLAG_END_STREAM);
        empty_frames_ = empty ? empty_frames_ + 1 : 0;
        return empty_frames_ > limits_.empty_frames ? &kEmptyFrames : nullptr;
      }
      case NGHTTP2_PRIORITY:
        return ++priorities_ > limits_.priority_frames_per_stream * (1 + streams_) ? &kPriorities
                                                                                   : nullptr;
      case NGHTTP2_WINDOW_UPDATE: {
        const uint64_t earned = streams_ + limits_.window_updates_per_data_frame * data_sent_;
        return ++window_updates_ > 5 + 2 * earned ? &kWindowUpdates : nullptr;
      }
      default:
        return nullptr;
    }
  }

  /// A frame is `provoked` if it is sent while the peer's are being read. Only those count as
  /// control frames, or at all on a client: a peer is not to blame if many streams start or are
  /// cancelled at once.
  const Flood* on_sent(uint8_t type, bool provoked) {
    if (type == NGHTTP2_DATA) ++data_sent_;
    if (!provoked && !link_.server) return nullptr;
    if (written_ - link_.output->size >= mark_) {
      mark_ = written_ + 1;
      unread_ = unread_control_ = 0;
    }
    const bool control =
        type == NGHTTP2_PING || type == NGHTTP2_SETTINGS || type == NGHTTP2_RST_STREAM;
    if (provoked && control && ++unread_control_ > limits_.outbound_control_frames) {
      return &kOutboundControl;
    }
    return ++unread_ > limits_.outbound_frames ? &kOutbound : nullptr;
  }

 private:
  const FloodLimits& limits_;
  const mt_link& link_;
  uint64_t streams_ = 0;
  uint64_t data_sent_ = 0;
  uint64_t empty_frames_ = 0;
  uint64_t priorities_ = 0;
  uint64_t window_updates_ = 0;

  // Until `mark_` bytes have left the output, all the frames counted since it was set are still
  // there. So the counts are never too high, and no list of frames is needed.
  uint64_t written_ = 0;
  uint64_t mark_ = 0;
  uint64_t unread_ = 0;
  uint64_t unread_control_ = 0;
};

}  // namespace http2
