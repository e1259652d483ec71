#include "plugin/log_file.hpp"

#include <fcntl.h>
#include <poll.h>

#include <condition_variable>
#include <map>
#include <thread>

#include "config/environment.hpp"
#include "io/log.hpp"
#include "io/workers.hpp"
#include "mortise/text.hpp"
#include "plugin/configuring.hpp"
#include "stats/stats.hpp"

namespace mortise::plugin {
namespace {

constexpr size_t kWorthWriting = size_t{256} * 1024;
constexpr size_t kMostQueued = size_t{16} * 1024 * 1024;  // For each thread.
constexpr std::chrono::seconds kPatienceAtClose{2};

// clang-format off
#define MORTISE_FILE_STATS(X) \
  X(write_buffered, counter) \
  X(write_completed, counter) \
  X(write_failed, counter) \
  X(write_dropped, counter) \
  X(reopen_failed, counter)
// clang-format on

enum FileStat : uint8_t { MORTISE_FILE_STATS(MORTISE_STAT_ENUMERATOR) };
constexpr std::array kStats{MORTISE_FILE_STATS(MORTISE_STAT_DEFINITION)};

std::map<std::string, std::weak_ptr<LogFile>> open_files;

/// Empty, with errno set, on failure.
io::Descriptor open_for_appending(const std::string& path) {
  // These may be sockets, or pipes of another user's, which cannot be opened by name.
  if (path == "/dev/stdout") return io::Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  if (path == "/dev/stderr") return io::Descriptor(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  return io::Descriptor(
      ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0644));
}

}  // namespace

/// The writing thread shares it, since that may be stuck on the disk for longer than the file is
/// wanted.
class LogFile::Writer {
 public:
  explicit Writer(std::string path) : path_(std::move(path)), file_(open_for_appending(path_)) {
    io::check(file_.get(), "open");
  }

  void queue(std::string_view bytes) {
    Queue& own = queues_[io::Workers::index() % queues_.size()];
    std::unique_lock lock(own.mutex);
    if (own.bytes.size() + bytes.size() > kMostQueued) return stats_[write_dropped].add();
    const bool was_small = own.bytes.size() < kWorthWriting;
    own.bytes += bytes;
    const bool became_large = was_small && own.bytes.size() >= kWorthWriting;
    lock.unlock();
    stats_[write_buffered].add();
    if (became_large) ask(&Writer::flush_wanted_);
  }

  void reopen() { ask(&Writer::reopen_wanted_); }

  void close() {
    ask(&Writer::close_wanted_);
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kPatienceAtClose, [this] { return closed_; });
  }

  void run(std::chrono::milliseconds interval) {
    pthread_setname_np(pthread_self(), "log-file");
    std::unique_lock lock(mutex_);
    while (!closed_) {
      changed_.wait_for(lock, interval,
                        [this] { return flush_wanted_ || reopen_wanted_ || close_wanted_; });
      flush_wanted_ = false;
      const bool reopening = std::exchange(reopen_wanted_, false);
      const bool closing = close_wanted_;
      lock.unlock();
      if (reopening) open_again();
      for (Queue& queue : queues_) write_out(queue);
      lock.lock();
      closed_ = closing;
    }
    changed_.notify_all();
  }

 private:
  struct alignas(64) Queue {
    std::mutex mutex;
    std::string bytes;
  };

  void ask(bool Writer::* wish) {
    const std::scoped_lock lock(mutex_);
    this->*wish = true;
    changed_.notify_all();
  }

  void open_again() {
    if (io::Descriptor file = open_for_appending(path_)) {
      file_ = std::move(file);
      return;
    }
    stats_[reopen_failed].add();
    io::log(MT_LOG_ERROR, "log", "cannot reopen ", path_,
            ", so the old file stays in use: ", io::error_text(errno));
  }

  void write_out(Queue& queue) {
    {
      const std::scoped_lock lock(queue.mutex);
      if (queue.bytes.empty()) return;
      writing_.swap(queue.bytes);
    }
    std::string_view rest = writing_;
    while (!rest.empty()) {
      const ssize_t written = ::write(file_.get(), rest.data(), rest.size());
      if (written < 0 && errno != EAGAIN && errno != EINTR) break;
      if (written >= 0) rest.remove_prefix(written);
      pollfd room{.fd = file_.get(), .events = POLLOUT};
      if (written < 0) poll(&room, 1, -1);
    }
    stats_[rest.empty() ? write_completed : write_failed].add();
    if (!std::exchange(failing_, !rest.empty()) && failing_)
      io::log(MT_LOG_ERROR, "log", "cannot write ", path_, ": ", io::error_text(errno));
    writing_.clear();
    if (writing_.capacity() > 4 * kWorthWriting) writing_.shrink_to_fit();
  }

  const std::string path_;
  const stats::Group stats_{"filesystem.", kStats};
  std::array<Queue, 32> queues_;  ///< By worker, so that workers do not wait for each other.

  // The writing thread's own.
  io::Descriptor file_;
  std::string writing_;
  bool failing_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool flush_wanted_ = false;
  bool reopen_wanted_ = false;
  bool close_wanted_ = false;
  bool closed_ = false;
};

std::shared_ptr<LogFile> LogFile::open(const std::string& path, const config::Node& place) {
  std::erase_if(open_files, [](const auto& entry) { return entry.second.expired(); });
  try {
    std::shared_ptr<LogFile> file = open_files[path].lock();
    if (!file) open_files[path] = file = std::make_shared<LogFile>(path);
    return file;
  } catch (const std::system_error& error) {
    place.fail(io::concat("cannot write to ", io::quote(path), ": ", error.code().message()));
  }
}

void LogFile::reopen_all() {
  for (const auto& [path, weak] : open_files) {
    if (const auto file = weak.lock(); file && file->writer_) file->writer_->reopen();
  }
}

LogFile::LogFile(const std::string& path) {
  if (config::environment.validating) return;
  writer_ = std::make_shared<Writer>(path);
  std::thread(&Writer::run, writer_,
              std::chrono::milliseconds(config::environment.file_flush_interval_ms))
      .detach();
}

LogFile::~LogFile() {
  if (writer_) writer_->close();
}

void LogFile::write(std::string_view bytes) const {
  if (writer_) writer_->queue(bytes);
}

const mt_log_file_service kLogFileService{
    .size = sizeof(mt_log_file_service),
    .open =
        [](mt_str path, const mt_config* place) {
          return const_cast<mt_log_file*>(attach<mt_log_file>([&](const Configuring& call) {
            return LogFile::open(std::string(view(path)), call.blame(place));
          }));
        },
    .write = [](mt_log_file* file,
                mt_str bytes) { reinterpret_cast<const LogFile*>(file)->write(view(bytes)); },
};

}  // namespace mortise::plugin
