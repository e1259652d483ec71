#include "admin/request_log.hpp"

#include <Poco/DateTimeFormatter.h>
#include <Poco/Net/HTTPRequest.h>

#include "io/text.hpp"

namespace mortise::admin {

RequestLog::RequestLog(const config::Node& admin) {
  if (const config::Node path = admin["access_log_path"])
    files_.push_back(plugin::LogFile::open(path.string(), path));
  for (const config::Node& log : admin["access_log"].items()) {
    log["name"];
    const config::Node logger = log["typed_config"];
    if (logger.type() == "envoy.extensions.access_loggers.stream.v3.StdoutAccessLog") {
      files_.push_back(plugin::LogFile::open("/dev/stdout", logger));
    } else {
      logger.expect_type("envoy.extensions.access_loggers.file.v3.FileAccessLog");
      files_.push_back(plugin::LogFile::open(logger["path"].string(), logger["path"]));
    }
  }
}

// The first fields of Envoy's default format, and then the peer.
void RequestLog::write(const Poco::Net::HTTPRequest& request, const net::Address& peer,
                       const Response& response) const {
  if (files_.empty()) return;
  const std::string line = io::printable(
      io::concat(Poco::DateTimeFormatter::format(Poco::Timestamp(), "[%Y-%m-%dT%H:%M:%S.%iZ] \""),
                 request.getMethod(), ' ', request.getURI(), ' ', request.getVersion(), "\" ",
                 response.status, " - 0 ", response.body.size(), ' ', peer.text()));
  for (const auto& file : files_) file->write(line + '\n');
}

}  // namespace mortise::admin
