#include <deque>

#include "config/wire.hpp"
#include "io/log.hpp"
#include "xds/channel.hpp"
#include "xds/grpc_stream.hpp"

namespace mortise::xds {
namespace {

/// Some servers answer a rejection by sending the same again at once, so a second one waits.
constexpr io::Millis kPauseBeforeRepeatedRejection = 200;
constexpr int kInvalidArgument = 3;

std::string method_for(const Server& server, const Type* type) {
  return io::concat('/',
                    type ? type->service : "envoy.service.discovery.v3.AggregatedDiscoveryService",
                    server.protocol == Server::Protocol::delta ? "/Delta" : "/Stream",
                    type ? type->methods : "AggregatedResources");
}

/// Both forms of the protocol. They differ only in how a request says what is wanted.
class GrpcChannel final : public Channel, GrpcStream::Handler {
 public:
  GrpcChannel(const Server& server, const Type* type)
      : Channel(server.cluster),
        only_type_(type),
        is_delta_(server.protocol == Server::Protocol::delta),
        stream_(server, method_for(server, type),
                is_delta_ ? "envoy.service.discovery.v3.DeltaDiscoveryRequest"
                          : "envoy.service.discovery.v3.DiscoveryRequest",
                *this) {}

 private:
  struct Answer {
    std::string nonce;
    std::string error;
  };

  /// One type's state on the current stream.
  struct Dialogue {
    bool has_begun = false;
    bool interest_changed = false;
    bool has_named = false;  ///< From then on, an empty list of names asks for nothing.
    Feed::Changes changes;
    std::deque<Answer> owed;
    Answer last;
    io::Millis silent_until = 0;
  };

  void on_open() override;
  void on_message(std::string_view bytes) override;
  void on_close() override;
  void on_changes(Feed& feed, const Feed::Changes& changes) override;

  Feed* feed_for(const std::string& type_url) const;
  void send_requests();
  bool take_turn();
  void send_request(Feed& feed, Dialogue& dialogue);

  const Type* only_type_;
  bool is_delta_;
  std::map<const Type*, Dialogue> dialogues_;
  bool has_sent_node_ = false;
  io::Millis paid_until_ = 0;  ///< When the requests so far will have been within the rate limit.
  GrpcStream stream_;
  io::Task send_task_{io::Callback::to<&GrpcChannel::send_requests>(this)};
  io::Timer send_timer_{io::Callback::to<&GrpcChannel::send_requests>(this)};
};

void GrpcChannel::on_open() {
  dialogues_.clear();
  has_sent_node_ = false;
  send_task_.schedule_last();
}

void GrpcChannel::on_close() {
  for (const auto& [type, feed] : feeds()) feed->on_failure();
}

void GrpcChannel::on_changes(Feed& feed, const Feed::Changes& changes) {
  Dialogue& dialogue = dialogues_[&feed.type()];
  dialogue.interest_changed = true;
  Feed::Changes& unsent = dialogue.changes;
  unsent.wants_fresh = unsent.wants_fresh || changes.wants_fresh;
  for (const std::string& name : changes.added) {
    unsent.dropped.erase(name);
    unsent.added.insert(name);
  }
  for (const std::string& name : changes.dropped) {
    unsent.added.erase(name);
    unsent.dropped.insert(name);
  }
  send_task_.schedule_last();
}

Feed* GrpcChannel::feed_for(const std::string& type_url) const {
  for (const auto& [type, feed] : feeds()) {
    if (type == only_type_ || type->message == config::type_name(type_url)) return feed.get();
  }
  return nullptr;
}

void GrpcChannel::on_message(std::string_view bytes) {
  const auto tree = config::decode(is_delta_ ? kDeltaResponseType : kResponseType, bytes,
                                   "the response", config::Anys::packed);
  const config::Node response(tree.get());
  Feed* feed = feed_for(response["type_url"].string());
  if (feed == nullptr) {
    return io::log(MT_LOG_WARNING, "xds", stream_.server().cluster, " sent ",
                   io::quote(response["type_url"].string()), ", which was not asked for");
  }
  const std::string error = feed->apply([&] { return read_update(response, feed->type()); });
  Dialogue& dialogue = dialogues_[&feed->type()];
  if (!error.empty() && error == dialogue.last.error)
    dialogue.silent_until = io::Loop::current().now() + kPauseBeforeRepeatedRejection;
  if (!is_delta_) dialogue.owed.clear();  // Only the latest nonce counts.
  dialogue.owed.push_back({response["nonce"].string(), error});
  send_task_.schedule_last();
}

void GrpcChannel::send_requests() {
  if (!stream_.is_open()) return;
  const io::Millis now = io::Loop::current().now();
  for (const auto& [type, feed] : feeds()) {
    Dialogue& dialogue = dialogues_[type];
    while (dialogue.has_begun ? dialogue.interest_changed || !dialogue.owed.empty()
                              : feed->is_wanted()) {
      if (dialogue.silent_until > now) {
        send_timer_.start(dialogue.silent_until - now);
        break;
      }
      if (!take_turn()) return;
      send_request(*feed, dialogue);
    }
  }
}

bool GrpcChannel::take_turn() {
  const Server& server = stream_.server();
  const io::Millis now = io::Loop::current().now();
  paid_until_ = std::max(paid_until_, now);
  const io::Millis allowance = server.request_spacing * (std::max(server.request_burst, 1U) - 1);
  if (paid_until_ - now > allowance) {
    send_timer_.start(paid_until_ - now - allowance);
    return false;
  }
  paid_until_ += server.request_spacing;
  return true;
}

void GrpcChannel::send_request(Feed& feed, Dialogue& dialogue) {
  Json request{{"type_url", feed.type().url()}};
  if (!std::exchange(has_sent_node_, true) || !stream_.server().sends_node_once)
    request["node"] = *stream_.server().node;

  const bool answers = !dialogue.owed.empty();
  if (answers) {
    dialogue.last = std::move(dialogue.owed.front());
    dialogue.owed.pop_front();
    if (!dialogue.last.error.empty())
      request["error_detail"] = {{"code", kInvalidArgument}, {"message", dialogue.last.error}};
  }
  if (answers || !is_delta_) request["response_nonce"] = dialogue.last.nonce;

  const Feed::Changes changes = std::exchange(dialogue.changes, {});
  if (!is_delta_) {
    std::vector<std::string> names = feed.names();
    if (names.empty() && dialogue.has_named && feed.is_wanted()) names = {"*"};
    dialogue.has_named = dialogue.has_named || !names.empty();
    request["resource_names"] = names;
    // A server that thinks that we are up to date sends nothing.
    if (!changes.wants_fresh && (dialogue.has_begun || !feed.awaits_any()))
      request["version_info"] = feed.version();
  } else if (dialogue.has_begun) {
    // Some servers ignore a subscription to a name that they think we have.
    if (changes.wants_fresh)
      stream_.send(
          {{"type_url", feed.type().url()}, {"resource_names_unsubscribe", changes.added}});
    request["resource_names_subscribe"] = changes.added;
    request["resource_names_unsubscribe"] = changes.dropped;
  } else {
    request["resource_names_subscribe"] = feed.names();
    request["initial_resource_versions"] = feed.known_versions();
  }
  dialogue.has_begun = true;
  dialogue.interest_changed = false;
  stream_.send(request);
}

}  // namespace

std::unique_ptr<Channel> open_grpc_channel(const Server& server, const Type* type) {
  return std::make_unique<GrpcChannel>(server, type);
}

}  // namespace mortise::xds
