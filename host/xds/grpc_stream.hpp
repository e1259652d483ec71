#pragma once

#include "xds/server.hpp"

namespace mortise::xds {

/// A two-way gRPC stream to a management server. It opens once the server's cluster is warm, and
/// again, with back-off, whenever it ends.
class GrpcStream {
 public:
  struct Handler {
    /// A new stream has begun, and the server knows nothing of the last.
    virtual void on_open() = 0;
    /// Throwing config::Error ends the stream.
    virtual void on_message(std::string_view bytes) = 0;
    virtual void on_close() {}

   protected:
    ~Handler() = default;
  };

  /// `request_type` is the name of the message that `send` encodes.
  GrpcStream(const Server& server, std::string method, std::string_view request_type,
             Handler& handler);

  const Server& server() const { return server_; }
  bool is_open() const { return call_ != nullptr; }
  /// Does nothing unless it is open.
  void send(const Json& message);

 private:
  void open();
  void on_progress();
  void read_messages();
  void close(std::string_view why);

  Server server_;
  std::string method_;
  std::string_view request_type_;
  Handler& handler_;
  std::unique_ptr<Call> call_;
  std::optional<stats::Presence> connected_;
  io::Millis backoff_;
  std::string last_failure_;
  upstream::ClusterWait cluster_wait_;
  io::Timer retry_timer_{io::Callback::to<&GrpcStream::open>(this)};
};

}  // namespace mortise::xds
