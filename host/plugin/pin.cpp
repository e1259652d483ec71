#include "plugin/pin.hpp"

#include <algorithm>

namespace mortise::plugin {
namespace {

io::List<Pin>& local_pins() {
  thread_local io::List<Pin> pins;
  return pins;
}

}  // namespace

Pin::Pin(uint64_t PinCount::* holders, const std::vector<const Generation*>& generations)
    : holders_(holders) {
  for (const Generation* generation : generations) {
    const GenerationRecord* record = generation->record().get();
    if (std::ranges::count(generations_, record) == 0) generations_.push_back(record);
  }
  local_pins().push_back(*this);
}

void Pin::count_all(PinCounts& counts) {
  for (const Pin& pin : local_pins()) {
    for (const auto* generation : pin.generations_)
      counts[generation].*pin.holders_ += pin.references();
  }
}

}  // namespace mortise::plugin
