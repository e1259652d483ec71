#include "io/timer_wheel.hpp"

#include <doctest/doctest.h>

#include <random>
#include <utility>

namespace mortise::io {
namespace {

struct Probe {
  void fire() { fired = true; }

  TimerWheel::Entry entry{Callback::to<&Probe::fire>(this)};
  std::optional<Millis> deadline;
  bool fired = false;
};

TEST_CASE("a timer fires in the first advance that reaches its latest deadline") {
  for (unsigned seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    auto any_delay = [&] { return 1 + random() % (Millis{1} << (random() % 24)); };
    Millis now = random() >> 20;
    TimerWheel wheel(now);
    std::array<Probe, 16> probes;

    for (int step = 0; step < 300; ++step) {
      Probe& chosen = probes[random() % probes.size()];
      if (random() % 8 == 0) {
        chosen.entry.unlink();
        chosen.deadline.reset();
      } else {
        chosen.deadline = now + any_delay();
        wheel.schedule(chosen.entry, *chosen.deadline);
        REQUIRE(wheel.next_wakeup().value_or(UINT64_MAX) <= *chosen.deadline);
      }
      now += any_delay() / 16;
      wheel.advance(now);
      for (Probe& probe : probes) {
        const bool is_due = probe.deadline && *probe.deadline <= now;
        REQUIRE(std::exchange(probe.fired, false) == is_due);
        if (is_due) probe.deadline.reset();
      }
    }
  }
}

}  // namespace
}  // namespace mortise::io
