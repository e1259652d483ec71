#pragma once

#include <array>
#include <span>

#include <mortise/abi/http_filter.h>

#include "io/arena.hpp"
#include "net/parcel.hpp"
#include "plugin/owner.hpp"

namespace mortise::http {

class Stream;

/// One filter in one direction.
struct Stage {
  enum class Progress : uint8_t { before_headers, in_message, saw_end, passed_end };

  /// What a filter that does more than continue needs. Most never have one.
  struct Stall {
    net::Parcel kept;     ///< Shown to the filter, and not yet passed on.
    net::Parcel waiting;  ///< Arrived while it was holding.
    bool holding = false;
    bool buffering = false;
    bool resumed = false;
  };

  Stall* stall;
  Progress progress;
};

/// One filter on one stream. A plugin's mt_filter pointer points to one of these.
struct FilterSlot : plugin::Owner {
  static FilterSlot& from(mt_filter* filter) { return *static_cast<FilterSlot*>(filter); }

  Stream* stream;
  const mt_http_filter* vtable;
  std::array<Stage, 2> stages;  ///< By mt_direction.
  uint32_t index;               ///< Among the connection manager's filters.
  bool pauses_request;
};

/// Carries one message through the filters. See abi/http_filter.h for the rules.
///
/// Only `push` and `release_resumed` call filters. The other functions are the filters' own
/// actions, and just take note.
class Pipeline {
 public:
  /// Takes what has passed every filter.
  using Sink = void (*)(Stream& stream, net::Parcel& parcel);

  Pipeline(mt_direction direction, io::Arena& arena, Sink sink, uint32_t limit)
      : direction_(direction), arena_(arena), sink_(sink), limit_(limit) {}

  void set_filters(std::span<FilterSlot> filters) { filters_ = filters; }

  /// Sends the message's next parcel in, and leaves it empty.
  void push(net::Parcel& parcel);

  /// Moves on what the filters that have resumed were keeping.
  void release_resumed() {
    if (any_resumed_) release_all_resumed();
  }

  /// Forgets the message, so that another can be sent.
  void restart() {
    trailers_ = nullptr;
    stopped_ = overflowed_ = any_stall_ = any_resumed_ = false;
  }
  /// No filter sees any more of the message.
  void stop() { stopped_ = true; }

  /// True once, after a filter has buffered more than the limit. That stops the pipeline.
  bool take_overflow() { return std::exchange(overflowed_, false); }

  /// Whether more than the limit is waiting for a filter to resume.
  bool backed_up() const { return any_stall_ && !stopped_ && waiting_size() > limit_; }

  /// All that the filters are keeping back.
  size_t held_size() const;

  mt_headers* trailers() const { return trailers_; }
  mt_headers* add_trailers(FilterSlot& filter);
  io::Buffer& kept(FilterSlot& filter) { return stall_of(filter).kept.body; }
  void resume(FilterSlot& filter);

 private:
  FilterSlot& at(size_t position) const {
    return filters_[direction_ == MT_REQUEST ? position : filters_.size() - 1 - position];
  }
  Stage::Stall& stall_of(FilterSlot& filter);

  void advance(size_t position, net::Parcel& parcel);
  void visit(FilterSlot& filter, net::Parcel& parcel);
  template <typename Hook, typename... Arguments>
  mt_verdict show(FilterSlot& filter, Hook hook, Arguments... arguments);
  bool settle(FilterSlot& filter, mt_verdict verdict, const mt_part& piece, net::Parcel& passed);
  void release(Stage& stage, net::Parcel& passed);
  void release_all_resumed();
  size_t waiting_size() const;

  mt_direction direction_;
  io::Arena& arena_;
  Sink sink_;
  std::span<FilterSlot> filters_;
  /// They travel with the message's end, wherever that is.
  mt_headers* trailers_ = nullptr;
  uint32_t limit_;
  bool stopped_ = false;
  bool overflowed_ = false;
  bool any_stall_ = false;
  bool any_resumed_ = false;
};

/// Makes the content-length, if there is one, that of a body that a filter may have changed.
void correct_length(net::Parcel& whole_message);

}  // namespace mortise::http
