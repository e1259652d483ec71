// The host's side of abi/owner.h.
#pragma once

#include <memory>

#include "io/arena.hpp"
#include "io/loop.hpp"
#include "mortise/abi/owner.h"

namespace mortise::plugin {

class Instance;
class Pin;

/// A lifetime that pending work is tied to. The filters of one stream share one.
class Scope {
 public:
  /// Work that must stop before the arena goes.
  class Errand : public io::Linked<Errand> {
   public:
    virtual void cancel() = 0;

   protected:
    ~Errand() = default;
  };

  /// What a higher layer knows about a scope, for the services of that layer.
  struct Context {
    virtual ~Context() = default;
  };

  bool is_over() const { return over_; }
  void add(Errand& errand) { errands_.push_back(errand); }

  /// Cancels the errands, and takes no more.
  void close() {
    over_ = true;
    while (Errand* errand = errands_.pop_front()) errand->cancel();
  }

  /// The largest body that may be gathered whole.
  uint32_t buffer_limit = 16 * 1024 * 1024;
  /// The request or connection that is being served, or null.
  Context* subject = nullptr;
  /// What the scope's config is pinned by, or null. A ticket shares it, and so is counted.
  Pin* pin = nullptr;
  /// What jobs that are started here inherit, or null.
  std::shared_ptr<Context> heritage;

 private:
  io::List<Errand> errands_;
  bool over_ = false;
};

/// What a plugin's mt_owner pointer points to.
struct Owner : mt_owner {
  static Owner& from(mt_owner* owner) { return *static_cast<Owner*>(owner); }

  /// Fills in the owner, with its state in the arena.
  void set_up(const Instance& plugin, Scope& lifetime, io::Arena& memory, size_t state_size);

  io::Arena& memory() const { return io::Arena::from(arena); }

  Scope* scope;
  const Instance* instance;
};

/// An owner with a scope and an arena of its own. It is freed some time after `end`.
class Job final : public Owner, public io::Linked<Job> {
 public:
  using Finish = void (*)(mt_owner* job);

  static Job& start(const Instance& plugin, size_t state_size, Finish finish);
  /// Ends all of this thread's jobs, as it stops.
  static void end_all();

  Job(const Instance& plugin, Finish finish);

  void end();

 private:
  void free();

  std::shared_ptr<const Instance> hold_;
  Scope scope_;
  Finish finish_;
  io::Task task_{io::Callback::to<&Job::free>(this)};
};

/// The host's hold on a job that it started, which ends when this goes.
class JobHandle final : Scope::Errand {
 public:
  JobHandle(const Instance& plugin, size_t state_size, Job::Finish finish)
      : job_(&Job::start(plugin, state_size, finish)) {
    job_->scope->add(*this);
  }
  ~JobHandle() {
    if (job_) job_->end();
  }

  /// Null if the job has been ended in some other way.
  Job* get() const { return job_; }

 private:
  void cancel() override { job_ = nullptr; }

  Job* job_;
};

extern const mt_job_service kJobService;

}  // namespace mortise::plugin
