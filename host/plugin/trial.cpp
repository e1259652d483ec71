#include "plugin/trial.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>

#include <nlohmann/json.hpp>

#include "io/log.hpp"
#include "plugin/refusal.hpp"

namespace mortise::plugin {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Declaration::Factory, interface, name, type_url)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Declaration, name, version, factories)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialResult, fault, declaration, unloads)

namespace {

constexpr int kSecondsToLoad = 5;

// The child writes one line of JSON for each file to the first of these, and finds the files on the
// descriptors that follow.
constexpr int kReportDescriptor = 3;
constexpr int kFirstFileDescriptor = 4;

/// The same file under a number that the child's layout does not use.
io::Descriptor above(int lowest, const io::Descriptor& descriptor) {
  return io::Descriptor(io::check(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, lowest), "fcntl"));
}

class Child {
 public:
  // posix_spawn rather than fork, which would pause the workers while it copied the page tables.
  Child(const std::string& program, std::span<const PluginFile* const> files) {
    std::array<int, 2> ends{};
    io::check(pipe2(ends.data(), O_CLOEXEC), "pipe2");
    reports_ = io::Descriptor(ends[0]);
    const int unused = kFirstFileDescriptor + static_cast<int>(files.size());
    std::vector<io::Descriptor> passed;
    passed.push_back(above(unused, io::Descriptor(ends[1])));
    for (const PluginFile* file : files) passed.push_back(above(unused, file->stage()));

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int target = kReportDescriptor;
    for (const auto& source : passed)
      posix_spawn_file_actions_adddup2(&actions, source.get(), target++);
    posix_spawn_file_actions_addclosefrom_np(&actions, unused);

    std::string name = "mortise";
    std::string mode(kTrialArgument);
    std::string count = std::to_string(files.size());
    const std::array<char*, 4> arguments{name.data(), mode.data(), count.data(), nullptr};
    const int error =
        posix_spawn(&pid_, program.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
      throw std::system_error(error, std::generic_category(), "cannot run " + program);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (alive()) end();
  }

  bool alive() const { return pid_ != 0; }

  /// The next file's result. If the child dies or stalls instead, that is the file's fault.
  TrialResult next_result() {
    while (received_.find('\n') == std::string::npos) {
      pollfd readable{.fd = reports_.get(), .events = POLLIN};
      if (poll(&readable, 1, kSecondsToLoad * 1000) == 0) {
        end();
        return {
            io::concat("it hung while loading: it had not finished after ", kSecondsToLoad, " s")};
      }
      std::array<char, 4096> chunk;
      const ssize_t size = read(reports_.get(), chunk.data(), chunk.size());
      if (size <= 0) return {describe_death(end())};
      received_.append(chunk.data(), size);
    }
    const size_t line_end = received_.find('\n');
    auto result = nlohmann::json::parse(received_.substr(0, line_end)).get<TrialResult>();
    received_.erase(0, line_end + 1);
    return result;
  }

 private:
  int end() {
    kill(pid_, SIGKILL);
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return status;
  }

  static std::string describe_death(int status) {
    if (WIFSIGNALED(status)) {
      return io::concat("it crashed while loading: ", sigdescr_np(WTERMSIG(status)));
    }
    return io::concat("it crashed while loading: it exited with status ", WEXITSTATUS(status));
  }

  pid_t pid_ = 0;
  io::Descriptor reports_;
  std::string received_;
};

// dlopen, because libltdl binds lazily, and reports every failure as "file not found".
TrialResult try_here(const std::string& name) {
  void* image = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (image == nullptr) {
    std::string_view cause = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc's is per thread.
    if (cause.starts_with(name + ": ")) cause.remove_prefix(name.size() + 2);
    return {io::concat("it cannot be loaded: ", cause)};
  }
  try {
    const Entry entry = Entry::call(dlsym(image, "mortise_plugin"));
    const HostHandle host(entry.declaration.name, 1);
    if (const char* refusal = entry.plugin.load ? entry.plugin.load(&host, nullptr) : nullptr) {
      return {io::concat("it refused to load: ", refusal)};
    }
    if (entry.plugin.unload) entry.plugin.unload();
    dlclose(image);
    return {.declaration = entry.declaration, .unloads = !is_mapped(name)};
  } catch (const Refusal& refusal) {
    return {refusal.what()};
  }
}

}  // namespace

std::vector<TrialResult> try_plugins(const std::string& program,
                                     std::span<const PluginFile* const> files) {
  std::vector<TrialResult> results;
  while (results.size() < files.size()) {
    Child child(program, files.subspan(results.size()));
    while (child.alive() && results.size() < files.size()) results.push_back(child.next_result());
  }
  return results;
}

int serve_trials(size_t file_count) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // A plugin that hangs must not outlive a proxy that is killed.
  // A sanitizer's handlers would turn a crash into an exit status, and hide which signal it was.
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE}) std::signal(signal, SIG_DFL);
  io::set_log_level("off");  // The real load will say it all again.
  for (size_t i = 0; i < file_count; ++i) {
    const nlohmann::json result = try_here(staged_name(kFirstFileDescriptor + static_cast<int>(i)));
    const std::string line = result.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    dprintf(kReportDescriptor, "%s\n", line.c_str());
  }
  return 0;
}

bool is_mapped(const std::string& name) {
  void* image = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (image != nullptr) dlclose(image);
  return image != nullptr;
}

}  // namespace mortise::plugin
