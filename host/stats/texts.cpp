#include "stats/texts.hpp"

#include <mutex>

#include "io/text.hpp"

namespace mortise::stats {
namespace {

std::mutex mutex;
std::map<std::string, std::string> all;

}  // namespace

void set_text(const std::string& name, const std::string& text) {
  const std::scoped_lock lock(mutex);
  all[io::printable(name)] = text;
}

std::map<std::string, std::string> texts() {
  const std::scoped_lock lock(mutex);
  return all;
}

}  // namespace mortise::stats
