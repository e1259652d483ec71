// The C functions of mortise/harness.h.

#include <deque>
#include <mutex>

#include "bootstrap.hpp"
#include "io/text.hpp"
#include "plugin/sized.hpp"
#include "proxy.hpp"
#include "stats/stats.hpp"
#include "traffic.hpp"

namespace {

using namespace mortise;
using namespace mortise::harness;

constexpr uint64_t kDefaultTimeoutMs = 10'000;

thread_local std::string last_error;

/// Turns an exception into a null or false result.
template <typename Work>
auto guarded(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& error) {
    last_error = error.what();
    // A line of the generated config would only mislead. The field's path follows it.
    if (last_error.starts_with("--config-yaml:")) last_error.erase(0, last_error.find(' ') + 1);
    return {};
  }
}

/// The right to run the process's one proxy: stats and services are process-wide.
class Turn {
 public:
  Turn() {
    if (taken_here) throw std::runtime_error("this thread's last harness has not been stopped");
    lock_.lock();
    taken_here = true;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { taken_here = false; }

 private:
  static inline std::mutex mutex;
  static inline thread_local bool taken_here = false;
  std::unique_lock<std::mutex> lock_{mutex, std::defer_lock};
};

/// A message together with the C form that points into it.
struct Returned {
  explicit Returned(Message returned) : message(std::move(returned)), view(message) {}

  Message message;
  detail::MessageView view;
};

const char* or_empty(const char* text) { return text ? text : ""; }

Message copy_or_empty(const mt_message* message) {
  return message ? detail::copy_message(*message) : Message();
}

std::vector<std::string> cluster_names(const mt_harness_options& options) {
  std::vector<std::string> names{"backend"};
  for (const auto* name = options.clusters; name && *name; ++name) names.emplace_back(*name);
  return names;
}

std::map<std::string, int64_t> read_stats() {
  std::map<std::string, int64_t> values;
  stats::for_each([&](const stats::Reading& stat) {
    values[std::string(stat.prefix).append(stat.suffix)] += stat.value;
  });
  return values;
}

}  // namespace

struct mt_harness {
  explicit mt_harness(const mt_harness_options& options)
      : traffic(
            cluster_names(options),
            std::chrono::milliseconds(options.timeout_ms ? options.timeout_ms : kDefaultTimeoutMs)),
        proxy(or_empty(options.plugin), make_bootstrap(traffic.ports(), or_empty(options.filters),
                                                       or_empty(options.per_route))) {}

  /// Valid until the next `send`.
  const mt_message* lend(Message message) {
    return returned.emplace_back(std::move(message)).view.raw();
  }

  Turn turn;
  std::map<std::string, int64_t> stats_at_start = read_stats();
  Traffic traffic;
  Proxy proxy;
  std::deque<Returned> returned;
};

const char* mt_harness_error() { return last_error.c_str(); }

mt_harness* mt_harness_start(const mt_harness_options* options) {
  return guarded([&] { return new mt_harness(plugin::read_sized(options)); });
}

void mt_harness_stop(mt_harness* harness) { delete harness; }

bool mt_harness_answer(mt_harness* harness, const char* cluster, const mt_message* response) {
  return guarded([&] {
    harness->traffic.set_behaviour(cluster, copy_or_empty(response));
    return true;
  });
}

bool mt_harness_fail(mt_harness* harness, const char* cluster, mt_fault fault) {
  return guarded([&] {
    harness->traffic.set_behaviour(cluster, fault);
    return true;
  });
}

const mt_message* mt_harness_send(mt_harness* harness, const mt_message* request) {
  return guarded([&] {
    Message copy = copy_or_empty(request);  // First, since it may be one that was lent.
    harness->returned.clear();
    return harness->lend(harness->traffic.send(std::move(copy)));
  });
}

const mt_message* mt_harness_seen(mt_harness* harness, const char* cluster, size_t index) {
  return guarded([&] {
    const Traffic::Requests& seen = harness->traffic.seen(cluster);
    return index < seen.size() ? harness->lend(seen[index]->message) : nullptr;
  });
}

bool mt_harness_stat(mt_harness* harness, const char* name, int64_t* change) {
  return guarded([&] {
    const std::map<std::string, int64_t> now = read_stats();
    if (!now.contains(name)) throw std::runtime_error("there is no stat named " + io::quote(name));
    *change = now.at(name) - harness->stats_at_start[name];
    return true;
  });
}

bool mt_harness_reload(mt_harness* harness) {
  return guarded([&] {
    harness->proxy.reload();
    return true;
  });
}
