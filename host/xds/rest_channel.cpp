#include "config/bind.hpp"
#include "io/log.hpp"
#include "io/random.hpp"
#include "xds/channel.hpp"

namespace mortise::xds {
namespace {

class RestChannel final : public Channel {
 public:
  RestChannel(const Server& server, const Type& type)
      : Channel(server.cluster),
        server_(server),
        feed_(feed(type)),
        cluster_wait_(*server.clusters, {server.cluster}, [this] { poll(); }) {}

 private:
  void on_changes(Feed& /*feed*/, const Feed::Changes& changes) override {
    if (changes.added.empty()) return;
    wants_all_ = true;
    if (timer_.running() && !call_) poll();
  }

  void poll() {
    Json request{{"node", *server_.node},
                 {"type_url", feed_.type().url()},
                 {"resource_names", feed_.names()}};
    // A server that thinks that we are up to date sends nothing.
    if (!std::exchange(wants_all_, false) && !feed_.awaits_any())
      request["version_info"] = feed_.version();
    if (!error_.empty()) request["error_detail"] = {{"message", error_}};
    const std::string body = dump(request);
    Call::Headers headers = server_.headers(io::concat("/v3/discovery:", feed_.type().rest_name));
    headers.emplace_back("content-length", std::to_string(body.size()));
    call_ = std::make_unique<Call>(server_.cluster, headers, MT_UPSTREAM_DEFAULT,
                                   [this] { on_progress(); });
    call_->send(body, /*end=*/true);
    timer_.stop();
    timer_.start(server_.request_timeout);
  }

  void on_progress() {
    constexpr unsigned kNotModified = 304;
    net::Parcel& response = call_->response();
    if (!call_->failure().empty()) return finish(call_->failure());
    if (response.body.size > kLargestMessage) return finish("its answer is too large");
    if (!response.end) return;
    if (call_->status() == kNotModified) return finish("");
    if (call_->status() != 200)
      return finish(io::concat("it answered with status ", call_->status()));
    error_ = feed_.apply([&] {
      const auto tree = config::parse(response.body.linearize(), "the response", kResponseType);
      return read_update(config::Node(tree.get()), feed_.type());
    });
    finish("");
  }

  void on_timer() { call_ ? finish("it did not answer within request_timeout") : poll(); }

  void finish(std::string failure) {
    call_.reset();
    if (!failure.empty()) feed_.on_failure();
    if (!failure.empty() && failure != last_failure_)
      io::log(MT_LOG_WARNING, "xds", "polling ", server_.cluster, " for ", feed_.type().rest_name,
              ": ", failure);
    last_failure_ = std::move(failure);
    timer_.stop();
    timer_.start(wants_all_ ? 0 : server_.refresh_delay + io::random_below(server_.refresh_delay));
  }

  Server server_;
  Feed& feed_;
  std::unique_ptr<Call> call_;
  bool wants_all_ = false;
  std::string error_;  ///< What was wrong with the last response.
  std::string last_failure_;
  upstream::ClusterWait cluster_wait_;
  io::Timer timer_{io::Callback::to<&RestChannel::on_timer>(this)};
};

}  // namespace

std::unique_ptr<Channel> open_rest_channel(const Server& server, const Type& type) {
  return std::make_unique<RestChannel>(server, type);
}

}  // namespace mortise::xds
