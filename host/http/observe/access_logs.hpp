#pragma once

#include "http/observe/log_filter.hpp"
#include "plugin/builder.hpp"

namespace mortise::http {

/// A list of envoy.config.accesslog.v3.AccessLog.
class AccessLogs {
 public:
  AccessLogs(const config::Node& list, plugin::Builder& builder);

  bool empty() const { return logs_.empty(); }
  void write(StreamInfo& info, LogType type) const;
  void add_generations(std::vector<const plugin::Generation*>& all) const;

 private:
  struct Log {
    LogFilter filter;
    plugin::InstancePtr logger;
    mt_access_logger vtable;
  };

  std::vector<Log> logs_;
};

}  // namespace mortise::http
