// Batching a tracer's spans into reports, which jobs on the main thread send.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "owner.hpp"
#include "span_queue.hpp"

namespace mortise {

/// The base of a tracer's config object. It sends when PREFIX + "min_flush_spans" are waiting,
/// every PREFIX + "flush_interval_ms" (both are runtime keys), and when the tracer leaves service.
/// While the collector is behind, batches grow; when the queue is full, spans are dropped and
/// counted.
class MORTISE_PRIVATE SpanExporter {
 public:
  static constexpr size_t kDefaultCapacity = 4096;

  SpanExporter(const SpanExporter&) = delete;
  SpanExporter& operator=(const SpanExporter&) = delete;
  virtual ~SpanExporter() = default;

  /// [worker] Queues what `encode(std::string&)` appends.
  template <typename Encode>
  void submit(mt_owner* owner, const Encode& encode) {
    if (!queue_.push(encode)) return spans_dropped_.add();
    if (queue_.size() < threshold_ || awake_ || awake_.exchange(true)) return;
    auto wake = [](mt_owner* background, void* self) noexcept {
      if (background) static_cast<SpanExporter*>(self)->send_due(background);
    };
    services.post->post_to_main(owner, wake, this);
  }

  void start(mt_owner* background) {
    auto fire = [](mt_owner* owner, void* self) noexcept {
      static_cast<SpanExporter*>(self)->on_timer(owner);
    };
    timer_ = services.timer->create(background, fire, this);
    wait_an_interval();
    send_due(background);
  }

  void stop(mt_owner* background) {
    while (send_batch(background)) {
    }
  }

 protected:
  /// `prefix`, such as "tracing.zipkin.", begins the names of stats and of runtime keys.
  SpanExporter(std::string prefix, size_t capacity)
      : prefix_(std::move(prefix)), queue_(capacity) {}

  /// [main] Sends spans, which lie end to end, as work of `report`. Ends `report` in bounded time.
  virtual void send(Job& report, std::string spans) = 0;

  /// The value of a runtime key under the prefix, which is at least 1.
  uint64_t setting(const char* name, double fallback) const {
    const double value = services.environment->runtime_number(str(prefix_ + name), fallback);
    return value >= 1 ? static_cast<uint64_t>(std::min(value, 1e12)) : 1;
  }

 private:
  static constexpr size_t kMostReports = 4;
  static constexpr size_t kFullBatch = size_t{1024} * 1024;

  class Report : public Job {
   public:
    Report(SpanExporter& exporter, std::string spans)
        : exporter_(exporter), spans_(std::move(spans)) {
      ++exporter_.reports_;
    }
    Report(const Report&) = delete;
    Report& operator=(const Report&) = delete;
    ~Report() {
      --exporter_.reports_;
      exporter_.send_due(raw());
    }

    void on_start() { exporter_.send(*this, std::move(spans_)); }

   private:
    SpanExporter& exporter_;
    std::string spans_;
  };

  void wait_an_interval() const {
    services.timer->start(timer_, setting("flush_interval_ms", 5000));
  }

  void on_timer(mt_owner* background) {
    if (reports_ < kMostReports && send_batch(background)) timer_flushed_.add();
    send_due(background);
    wait_an_interval();
  }

  void send_due(mt_owner* parent) {
    threshold_ = std::min<uint64_t>(setting("min_flush_spans", 5), queue_.capacity());
    // Workers need not wake this thread while it can send nothing: the end of a report does.
    while (reports_ < kMostReports) {
      awake_ = false;
      if (queue_.size() < threshold_ || !send_batch(parent)) return;
    }
    awake_ = true;
  }

  bool send_batch(mt_owner* parent) {
    std::string spans;
    uint32_t count = 0;
    while (spans.size() < kFullBatch && queue_.pop(spans)) ++count;
    if (count == 0) return false;
    spans_sent_.add(count);
    start_job<Report>(parent, *this, std::move(spans));
    return true;
  }

  const std::string prefix_;
  const Counter spans_sent_{prefix_ + "spans_sent"};
  const Counter spans_dropped_{prefix_ + "spans_dropped"};
  const Counter timer_flushed_{prefix_ + "timer_flushed"};
  SpanQueue queue_;
  std::atomic<uint64_t> threshold_ = UINT64_MAX;
  std::atomic<bool> awake_ = false;  ///< The main thread will look at the queue unasked.

  // The main thread's own.
  mt_timer* timer_ = nullptr;
  size_t reports_ = 0;
};

}  // namespace mortise
