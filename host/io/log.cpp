#include "io/log.hpp"

#include <array>
#include <atomic>
#include <map>
#include <stdexcept>

#include <Poco/ConsoleChannel.h>
#include <Poco/FormattingChannel.h>
#include <Poco/Message.h>
#include <Poco/PatternFormatter.h>

namespace mortise::io {
namespace {

std::atomic<int> threshold = MT_LOG_INFO;

Poco::Channel& channel() {
  static const Poco::AutoPtr<Poco::Channel> console = new Poco::FormattingChannel(
      new Poco::PatternFormatter("[%Y-%m-%d %H:%M:%S.%i][%[level]][%s] %t"),
      new Poco::ConsoleChannel);
  return const_cast<Poco::Channel&>(*console);
}

}  // namespace

void set_log_level(std::string_view name) {
  static const std::map<std::string_view, int> levels{
      {"trace", MT_LOG_TRACE},        {"debug", MT_LOG_DEBUG},  {"info", MT_LOG_INFO},
      {"warning", MT_LOG_WARNING},    {"warn", MT_LOG_WARNING}, {"error", MT_LOG_ERROR},
      {"critical", MT_LOG_ERROR + 1}, {"off", MT_LOG_ERROR + 1}};
  const auto found = levels.find(name);
  if (found == levels.end()) {
    throw std::invalid_argument(
        concat("unknown log level ", quote(name),
               "; use trace, debug, info, warning, error, critical or off"));
  }
  threshold = found->second;
}

bool log_enabled(mt_log_level level) { return level >= threshold.load(std::memory_order_relaxed); }

void write_log(mt_log_level level, std::string_view source, std::string_view message) {
  constexpr std::array kNames{"trace", "debug", "info", "warning", "error"};
  Poco::Message line(std::string(source), printable(message), Poco::Message::PRIO_INFORMATION);
  line.set("level", kNames[std::min<size_t>(level, kNames.size() - 1)]);
  channel().log(line);
}

}  // namespace mortise::io
