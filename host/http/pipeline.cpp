#include "http/pipeline.hpp"

#include <mortise/headers.hpp>

namespace mortise::http {
namespace {

using Progress = Stage::Progress;

}  // namespace

void correct_length(net::Parcel& whole_message) {
  const Headers headers = whole_message.headers;
  const std::optional<std::string_view> declared = headers.get(MT_TOKEN_CONTENT_LENGTH);
  if (declared && parse_number(*declared) != whole_message.body.size) {
    headers.set(MT_TOKEN_CONTENT_LENGTH, Digits(whole_message.body.size));
  }
}

void Pipeline::push(net::Parcel& parcel) {
  if (parcel.end) trailers_ = parcel.trailers;
  advance(0, parcel);
}

void Pipeline::advance(size_t position, net::Parcel& parcel) {
  for (; position < filters_.size() && !stopped_ && !parcel.empty(); ++position) {
    // The terminal filter is where a request leaves the chain.
    const bool is_leaving = direction_ == MT_REQUEST && position + 1 == filters_.size();
    if (is_leaving && parcel.headers && parcel.end) correct_length(parcel);
    visit(at(position), parcel);
  }
  if (!stopped_ && !parcel.empty()) {
    parcel.trailers = parcel.end && trailers_ && trailers_->count != 0 ? trailers_ : nullptr;
    sink_(*filters_.front().stream, parcel);
  }
  parcel.clear();
}

template <typename Hook, typename... Arguments>
mt_verdict Pipeline::show(FilterSlot& filter, Hook hook, Arguments... arguments) {
  Stage::Stall* stall = filter.stages[direction_].stall;
  // A filter without the hook has no say, so it must not let through what it was buffering.
  if (hook == nullptr) return stall && stall->buffering ? MT_BUFFER : MT_CONTINUE;
  if (stall) stall->resumed = false;  // An earlier resume must not release a later hold.
  return hook(&filter, arguments...);
}

// Replaces the parcel with what the filter passes on.
void Pipeline::visit(FilterSlot& filter, net::Parcel& parcel) {
  Stage& stage = filter.stages[direction_];
  if (stage.stall && stage.stall->holding) return stage.stall->waiting.take(parcel);
  const mt_message_hooks& hooks =
      direction_ == MT_REQUEST ? filter.vtable->request : filter.vtable->response;

  const bool ends_with_headers = parcel.headers && parcel.end && parcel.body.empty() && !trailers_;
  mt_verdict verdict = MT_CONTINUE;
  if (parcel.headers) {
    stage.progress = ends_with_headers ? Progress::saw_end : Progress::in_message;
    verdict = show(filter, hooks.headers, parcel.headers, ends_with_headers);
  }
  if (verdict == MT_CONTINUE && !stage.stall &&
      (ends_with_headers || (!hooks.body && !hooks.trailers))) {
    if (parcel.end) stage.progress = Progress::passed_end;
    return;
  }

  net::Parcel passed;
  bool goes_on = true;
  if (parcel.headers) {
    goes_on =
        settle(filter, verdict, {.headers = parcel.headers, .end = ends_with_headers}, passed);
    parcel.headers = nullptr;
    parcel.end = parcel.end && !ends_with_headers;
  }
  if (goes_on && stage.progress == Progress::in_message && !parcel.empty()) {
    if (parcel.end) stage.progress = Progress::saw_end;
    const bool is_last = parcel.end && !trailers_;
    verdict = show(filter, hooks.body, &parcel.body, parcel.end);
    goes_on = settle(filter, verdict, {.body = &parcel.body, .end = is_last}, passed);
    parcel.end = parcel.end && !is_last;
  }
  if (goes_on && parcel.end) {
    settle(filter, show(filter, hooks.trailers, trailers_), {.end = true}, passed);
    parcel.end = false;
  }
  if (stage.stall) stage.stall->waiting.take(parcel);
  parcel.take(passed);
}

// Acts on a verdict. Returns whether the filter is to be shown more.
bool Pipeline::settle(FilterSlot& filter, mt_verdict verdict, const mt_part& piece,
                      net::Parcel& passed) {
  Stage& stage = filter.stages[direction_];
  if (verdict == MT_CONTINUE && !stage.stall) {
    passed.add(piece);
    if (piece.end) stage.progress = Progress::passed_end;
    return !stopped_;
  }

  Stage::Stall& stall = stall_of(filter);
  stall.kept.add(piece);
  if (verdict == MT_CONTINUE || stall.resumed) {
    release(stage, passed);
  } else {
    stall.buffering = verdict == MT_BUFFER;
    stall.holding = !stall.buffering || piece.end;
    if (stall.buffering && stall.kept.body.size > limit_ && !stopped_)
      stopped_ = overflowed_ = true;
  }
  return !stopped_ && !stall.holding;
}

void Pipeline::release(Stage& stage, net::Parcel& passed) {
  Stage::Stall& stall = *stage.stall;
  stall.holding = stall.buffering = stall.resumed = false;
  if (stall.kept.end) stage.progress = Progress::passed_end;
  passed.take(stall.kept);
}

// From the far end, so that what a nearer filter releases finds the way clear.
void Pipeline::release_all_resumed() {
  any_resumed_ = false;
  for (size_t position = filters_.size(); position-- > 0 && !stopped_;) {
    Stage& stage = at(position).stages[direction_];
    if (!stage.stall || !stage.stall->resumed) continue;
    net::Parcel parcel;
    release(stage, parcel);
    // What waited goes along with it, so that a message that is whole arrives whole.
    net::Parcel waiting;
    waiting.take(stage.stall->waiting);
    if (!waiting.empty()) visit(at(position), waiting);
    parcel.take(waiting);
    advance(position + 1, parcel);
  }
}

size_t Pipeline::waiting_size() const {
  size_t size = 0;
  for (const FilterSlot& filter : filters_) {
    const Stage::Stall* stall = filter.stages[direction_].stall;
    if (stall && stall->holding) size += stall->kept.body.size + stall->waiting.body.size;
  }
  return size;
}

size_t Pipeline::held_size() const {
  size_t size = 0;
  for (const FilterSlot& filter : filters_) {
    if (const Stage::Stall* stall = filter.stages[direction_].stall)
      size += stall->kept.body.size + stall->waiting.body.size;
  }
  return size;
}

Stage::Stall& Pipeline::stall_of(FilterSlot& filter) {
  Stage& stage = filter.stages[direction_];
  if (stage.stall == nullptr) stage.stall = arena_.make<Stage::Stall>();
  any_stall_ = true;
  return *stage.stall;
}

mt_headers* Pipeline::add_trailers(FilterSlot& filter) {
  if (filter.stages[direction_].progress != Progress::saw_end) return nullptr;
  if (trailers_ == nullptr) trailers_ = mt_headers_create(&arena_, 4);
  return trailers_;
}

void Pipeline::resume(FilterSlot& filter) {
  const Progress progress = filter.stages[direction_].progress;
  if (progress == Progress::before_headers || progress == Progress::passed_end) return;
  stall_of(filter).resumed = any_resumed_ = true;
}

}  // namespace mortise::http
