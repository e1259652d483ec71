#include "http/observe/access_logs.hpp"

namespace mortise::http {

AccessLogs::AccessLogs(const config::Node& list, plugin::Builder& builder) {
  for (const config::Node& log : list.items()) {
    const plugin::InstancePtr logger = builder.extension(MT_ACCESS_LOGGER, log);
    logs_.push_back({read_log_filter(log["filter"]), logger, logger->vtable<mt_access_logger>()});
    plugin::Builder::require(logs_.back().vtable.log, *logger, log);
  }
}

void AccessLogs::write(StreamInfo& info, LogType type) const {
  info.log_type = type;
  for (const Log& log : logs_) {
    if (log.filter(info)) log.vtable.log(log.logger->config(), info.handle());
  }
}

void AccessLogs::add_generations(std::vector<const plugin::Generation*>& all) const {
  for (const Log& log : logs_) all.push_back(&log.logger->generation());
}

}  // namespace mortise::http
