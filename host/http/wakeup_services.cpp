// The services that call a filter back later: timers, and posts from other threads.
#include <mutex>
#include <vector>

#include "http/services.hpp"
#include "http/stream.hpp"

namespace mortise::http {
namespace {

class FilterTimer {
 public:
  FilterTimer(mt_filter* filter, mt_timer_callback callback, void* argument)
      : filter_(filter), callback_(callback), argument_(argument) {}

  static io::Timer& of(mt_timer* handle) { return reinterpret_cast<FilterTimer*>(handle)->timer_; }

 private:
  void fire() const { callback_(filter_, argument_); }

  mt_filter* filter_;
  mt_timer_callback callback_;
  void* argument_;
  io::Timer timer_{io::Callback::to<&FilterTimer::fire>(this)};
};

mt_timer* create_timer(mt_filter* filter, mt_timer_callback callback, void* argument) {
  return reinterpret_cast<mt_timer*>(
      io::Arena::from(filter->arena).make<FilterTimer>(filter, callback, argument));
}

/// It outlives its stream if need be, and holds the stream's config so that the plugin stays
/// loaded.
class Ticket final : public Stream::Errand {
 public:
  Ticket(FilterSlot& filter, mt_post_callback callback)
      : filter_(&filter), callback_(callback), config_(filter.stream->config()) {
    if (filter.stream->is_over()) {
      filter_ = nullptr;
    } else {
      filter.stream->add_errand(*this);
    }
  }

  void cancel() override { filter_ = nullptr; }

  /// [any]
  void post(void* result) {
    // A copy, since the worker may delete this ticket before `post` has returned.
    const std::shared_ptr<io::Mailbox> worker = worker_;
    result_ = result;
    worker->post([self = std::shared_ptr<Ticket>(this, dispose)] {
      std::exchange(self->callback_, nullptr)(self->filter_, self->result_);
    });
  }

 private:
  /// A ticket that comes back after its worker has stopped has nowhere to run its callback or to
  /// let go of its config. The process is ending, so it is kept rather than lost.
  static void dispose(Ticket* ticket) {
    if (ticket->callback_ == nullptr) return delete ticket;
    static std::mutex mutex;
    static auto& stranded = *new std::vector<Ticket*>;
    const std::scoped_lock lock(mutex);
    stranded.push_back(ticket);
  }

  mt_filter* filter_;
  mt_post_callback callback_;  ///< Null once it has run.
  void* result_ = nullptr;
  plugin::PinRef<StreamConfig> config_;
  const std::shared_ptr<io::Mailbox> worker_ = io::Loop::current().mailbox();
};

mt_ticket* create_ticket(mt_filter* filter, mt_post_callback callback) {
  return reinterpret_cast<mt_ticket*>(new Ticket(FilterSlot::from(filter), callback));
}

}  // namespace

const mt_timer_service kTimerService{
    .size = sizeof(mt_timer_service),
    .now_ms = [] { return io::Loop::current().now(); },
    .create = create_timer,
    .start = [](mt_timer* timer, uint64_t delay_ms) { FilterTimer::of(timer).start(delay_ms); },
    .stop = [](mt_timer* timer) { FilterTimer::of(timer).stop(); },
};

const mt_post_service kPostService{
    .size = sizeof(mt_post_service),
    .ticket = create_ticket,
    .post = [](mt_ticket* ticket,
               void* result) { reinterpret_cast<Ticket*>(ticket)->post(result); },
};

}  // namespace mortise::http
