#pragma once

#include "http/header_edits.hpp"
#include "http/manager_stats.hpp"
#include "http/observe/log_filter.hpp"
#include "net/parcel.hpp"

namespace mortise::http {

class Routing;

/// A response that the proxy makes itself.
struct LocalReply {
  unsigned status;
  std::string_view body;
  std::string_view details;
  const mt_headers* headers = nullptr;  ///< More headers, or null.
  std::optional<ManagerStat> counted_in;
  std::optional<unsigned> grpc_status;  ///< In place of the one that `status` stands for.
};

/// Turns replies into responses, as a connection manager's `local_reply_config` says.
class ReplyWriter {
 public:
  explicit ReplyWriter(const config::Node& config);

  /// Puts the whole response into `response`, in the form that the request calls for. The
  /// route's header edits come first, so that they can set what would otherwise get a default.
  void write(LocalReply reply, const Routing& routing, StreamInfo& info,
             net::Parcel& response) const;

 private:
  struct Mapper {
    LogFilter filter;
    unsigned status;  ///< 0 to leave it.
    std::optional<std::string> body;
    std::optional<Format> format;
    HeaderEdits edits;
  };

  /// Applies the first mapper that matches, and the format.
  void rewrite(LocalReply& reply, StreamInfo& info, Headers headers) const;

  std::vector<Mapper> mappers_;
  std::optional<Format> format_;
};

}  // namespace mortise::http
