#include "plugin/owner.hpp"

#include "plugin/instance.hpp"

namespace mortise::plugin {
namespace {

io::List<Job>& local_jobs() {
  thread_local io::List<Job> jobs;
  return jobs;
}

mt_owner* start_job(mt_owner* handle, size_t state_size, Job::Finish finish) {
  const Owner& parent = Owner::from(handle);
  Job& job = Job::start(*parent.instance, state_size, finish);
  job.scope->heritage = parent.scope->heritage;
  return &job;
}

}  // namespace

void Owner::set_up(const Instance& plugin, Scope& lifetime, io::Arena& memory, size_t state_size) {
  config = plugin.config();
  state = std::memset(memory.allocate(state_size), 0, state_size);
  arena = &memory;
  scope = &lifetime;
  instance = &plugin;
}

Job& Job::start(const Instance& plugin, size_t state_size, Finish finish) {
  io::Arena& arena = *io::Arena::create();
  Job& job = *arena.make<Job>(plugin, finish);
  job.set_up(plugin, job.scope_, arena, state_size);
  local_jobs().push_back(job);
  return job;
}

void Job::end_all() {
  while (Job* job = local_jobs().front()) {
    job->end();
    io::Loop::current().run_ready();
  }
}

Job::Job(const Instance& plugin, Finish finish) : Owner{}, hold_(plugin.hold()), finish_(finish) {}

void Job::end() {
  if (scope_.is_over()) return;
  scope_.close();
  task_.schedule();
}

void Job::free() {
  if (finish_) finish_(this);
  memory().destroy();
}

const mt_job_service kJobService{.size = sizeof(mt_job_service),
                                 .start = start_job,
                                 .end = [](mt_owner* job) { static_cast<Job*>(job)->end(); }};

}  // namespace mortise::plugin
