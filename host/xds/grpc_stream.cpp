#include "xds/grpc_stream.hpp"

#include "config/wire.hpp"
#include "io/log.hpp"
#include "io/random.hpp"
#include "mortise/grpc_frames.hpp"
#include "mortise/headers.hpp"

namespace mortise::xds {

namespace {

stats::Stat connected_streams() {
  return stats::named("control_plane.connected_streams", stats::Kind::gauge);
}

void update_connected_state() {
  stats::set(stats::named("control_plane.connected_state", stats::Kind::gauge),
             connected_streams().value() > 0 ? 1 : 0);
}

}  // namespace

GrpcStream::GrpcStream(const Server& server, std::string method, std::string_view request_type,
                       Handler& handler)
    : server_(server),
      method_(std::move(method)),
      request_type_(request_type),
      handler_(handler),
      backoff_(server.first_backoff),
      cluster_wait_(*server.clusters, {server.cluster}, [this] { open(); }) {}

void GrpcStream::open() {
  call_ = std::make_unique<Call>(server_.cluster, server_.headers(method_), MT_UPSTREAM_HTTP2,
                                 [this] { on_progress(); });
  handler_.on_open();
}

void GrpcStream::send(const Json& message) {
  if (!call_) return;
  const std::string bytes = config::encode(request_type_, dump(message));
  const grpc::FrameHead head = grpc::frame_head(bytes.size());
  call_->send(io::concat(std::string_view(head.data(), head.size()), bytes), /*end=*/false);
}

void GrpcStream::on_progress() {
  const net::Parcel& response = call_->response();
  if (call_->status() != 0 && call_->status() != 200)
    return close(io::concat("it answered with HTTP status ", call_->status()));
  if (call_->status() == 200 && !connected_) connected_.emplace(connected_streams());
  try {
    read_messages();
  } catch (const config::Error& error) {
    return close(error.what());
  }
  if (!call_->failure().empty()) return close(call_->failure());
  if (response.end) {
    const Headers last = response.trailers ? response.trailers : response.headers;
    return close(io::concat("it ended the stream with gRPC status ", last[MT_TOKEN_GRPC_STATUS],
                            ' ', io::quote(last[MT_TOKEN_GRPC_MESSAGE])));
  }
  update_connected_state();
}

void GrpcStream::read_messages() {
  io::Buffer& body = call_->response().body;
  while (body.size >= grpc::kFrameHeadSize) {
    const std::string_view head = body.linearize(grpc::kFrameHeadSize);
    const size_t size = grpc::message_size(head);
    if (head[0] != 0) throw config::Error("it sent a compressed message");
    if (size > kLargestMessage)
      throw config::Error(
          io::concat("it sent a message of more than ", kLargestMessage >> 20, " MiB"));
    if (body.size < grpc::kFrameHeadSize + size) return;
    body.drain(grpc::kFrameHeadSize);
    std::string message(size, '\0');
    body.drain(body.copy_out(message));
    handler_.on_message(message);
    backoff_ = server_.first_backoff;
    last_failure_.clear();
  }
}

void GrpcStream::close(std::string_view why) {
  const bool is_news = std::exchange(last_failure_, why) != why;
  io::log(is_news ? MT_LOG_WARNING : MT_LOG_DEBUG, "xds", method_, " to ", server_.cluster, ": ",
          why, "; trying again");
  call_.reset();
  connected_.reset();
  update_connected_state();
  // Spread out, so that a fleet does not come back to a restarted server all at once.
  retry_timer_.start(backoff_ / 2 + io::random_below(backoff_ / 2));
  backoff_ = std::min(backoff_ * 2, server_.longest_backoff);
  handler_.on_close();
}

}  // namespace mortise::xds
