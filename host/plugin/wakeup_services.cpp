// The services that call an owner back later: timers, and posts from other threads.

#include "mortise/abi/post.h"
#include "mortise/abi/timer.h"
#include "plugin/instance.hpp"
#include "plugin/pin.hpp"
#include "plugin/services.hpp"

namespace mortise::plugin {
namespace {

class OwnedTimer {
 public:
  OwnedTimer(mt_owner* owner, mt_timer_callback callback, void* argument)
      : owner_(Owner::from(owner)), callback_(callback), argument_(argument) {}

  static io::Timer& of(mt_timer* handle) { return reinterpret_cast<OwnedTimer*>(handle)->timer_; }

 private:
  void fire() const {
    if (!owner_.scope->is_over()) callback_(&owner_, argument_);
  }

  Owner& owner_;
  mt_timer_callback callback_;
  void* argument_;
  io::Timer timer_{io::Callback::to<&OwnedTimer::fire>(this)};
};

mt_timer* create_timer(mt_owner* owner, mt_timer_callback callback, void* argument) {
  return reinterpret_cast<mt_timer*>(
      Owner::from(owner).memory().make<OwnedTimer>(owner, callback, argument));
}

/// It outlives its owner if need be.
class Ticket final : public Scope::Errand {
 public:
  Ticket(Owner& owner, mt_post_callback callback)
      : owner_(owner.scope->is_over() ? nullptr : &owner),
        callback_(callback),
        hold_(owner.instance->hold()),
        pin_(owner.scope->pin) {
    if (owner_) owner.scope->add(*this);
  }

  void cancel() override { owner_ = nullptr; }

  /// [any]
  void post(void* result) {
    // A copy, since the owner's thread may delete this ticket before `post` has returned.
    const std::shared_ptr<io::Mailbox> home = home_;
    result_ = result;
    home->post([self = std::shared_ptr<Ticket>(this, dispose)] {
      std::exchange(self->callback_, nullptr)(self->owner_, self->result_);
    });
  }

 private:
  /// A ticket that comes back after its thread has stopped has nowhere to run its callback. The
  /// process is ending, so it is kept rather than lost.
  static void dispose(Ticket* ticket) {
    if (ticket->callback_ == nullptr) return delete ticket;
    static std::mutex mutex;
    static auto& stranded = *new std::vector<Ticket*>;
    const std::scoped_lock lock(mutex);
    stranded.push_back(ticket);
  }

  void* result_ = nullptr;
  mt_owner* owner_;
  mt_post_callback callback_;  ///< Null once it has run.
  InstancePtr hold_;
  io::LocalRef<Pin> pin_;
  const std::shared_ptr<io::Mailbox> home_ = io::Loop::current().mailbox();
};

mt_ticket* create_ticket(mt_owner* owner, mt_post_callback callback) {
  return reinterpret_cast<mt_ticket*>(new Ticket(Owner::from(owner), callback));
}

void post_to_main(mt_owner* from, mt_post_callback callback, void* result) {
  const Instance& instance = *Owner::from(from).instance;
  instance.main_thread().post(
      [held = instance.hold(), callback, result] { callback(held->background(), result); });
}

}  // namespace

const mt_timer_service kTimerService{
    .size = sizeof(mt_timer_service),
    .now_ms = [] { return io::Loop::current().now(); },
    .create = create_timer,
    .start = [](mt_timer* timer, uint64_t delay_ms) { OwnedTimer::of(timer).start(delay_ms); },
    .stop = [](mt_timer* timer) { OwnedTimer::of(timer).stop(); },
};

const mt_post_service kPostService{
    .size = sizeof(mt_post_service),
    .ticket = create_ticket,
    .post = [](mt_ticket* ticket,
               void* result) { reinterpret_cast<Ticket*>(ticket)->post(result); },
    .post_to_main = post_to_main,
};

}  // namespace mortise::plugin
