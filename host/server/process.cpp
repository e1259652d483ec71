#include "server/process.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>

#include "io/log.hpp"
#include "plugin/crash_report.hpp"
#include "server/server.hpp"

namespace mortise::server {
namespace {

void raise_descriptor_limit() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

/// Keeps signals from this thread and those that it starts, and returns where to read them.
io::Descriptor divert_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return io::Descriptor(io::check(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), "signalfd"));
}

class SignalHandler {
 public:
  SignalHandler(io::Descriptor signals, Server& server)
      : signals_(std::move(signals)),
        server_(server),
        watch_(io::Loop::current().backend().watch(signals_.get(), io::Readiness::readable,
                                                   io::Callback::to<&SignalHandler::take>(this))) {}

 private:
  void take() {
    signalfd_siginfo signal{};
    if (read(signals_.get(), &signal, sizeof(signal)) <= 0) return;
    if (signal.ssi_signo == SIGUSR1) return plugin::LogFile::reopen_all();
    // As in Envoy, a hang-up changes nothing.
    if (signal.ssi_signo == SIGHUP) return;
    io::log(MT_LOG_INFO, "server", "stopping");
    server_.stop();
  }

  io::Descriptor signals_;
  Server& server_;
  io::Watch watch_;
};

}  // namespace

std::filesystem::path install_prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

size_t usable_processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void serve(const Options& options) {
  raise_descriptor_limit();
  std::signal(SIGPIPE, SIG_IGN);
  plugin::install_crash_reporter();
  io::Descriptor signals = divert_signals();

  Server server(options);
  const SignalHandler handler(std::move(signals), server);
  server.start();
  server.run();
}

}  // namespace mortise::server
