#pragma once

#include "http/pipeline.hpp"
#include "http/stream_config.hpp"
#include "net/link.hpp"

namespace mortise::http {

class ServerLink;

/// One request from a client and its response. It lives in its own arena, and destroys that when it
/// is over.
///
/// Everything happens in `run`, which the loop calls. Codecs, timers and filters only leave word
/// and wake the stream, so no filter is ever called while one is on the stack.
class Stream final : public Subject {
 public:
  /// Starts a stream for a request that is arriving on the link.
  static net::Exchange& open(ServerLink& link, io::LocalRef<net::ConnectionInfo> connection,
                             plugin::PinRef<StreamConfig> config);
  /// The stream that `open` returned this exchange of.
  static Stream& of(net::Exchange& exchange) { return static_cast<OwnExchange&>(exchange).owner; }

  Stream(io::Arena& arena, ServerLink& link, io::LocalRef<net::ConnectionInfo> connection,
         plugin::PinRef<StreamConfig> config);

  Pipeline& pipeline(mt_direction direction) {
    return direction == MT_REQUEST ? request_ : response_;
  }
  /// An estimate of the body bytes that have come in and not yet gone out.
  size_t held_bytes() const;
  /// Ends the stream to free its memory.
  void shed();

  // The filters' actions. See abi/stream.h and abi/route.h.
  void wake();
  void reply(const LocalReply& reply);
  void respond(FilterSlot& filter, const mt_part& part);
  void reset(std::string_view details);
  bool restart(const mt_part& request);
  void pause_request(FilterSlot& filter, bool paused);
  const mt_route* route() { return routing_.view(info_, scope_->buffer_limit); }
  void match_route();
  void prepare_request(bool tell_original);
  const RouteLevel::ForFilter* route_entry(const FilterSlot& filter, mt_route_level level) const;

 private:
  /// Where the response has got to.
  enum class Response : uint8_t { none, in_filters, begun, sent };
  enum class Ending : uint8_t { none, reply, reset, restart };

  struct OwnExchange : net::Exchange {
    OwnExchange(Stream& stream, io::Arena& arena, io::Task& task)
        : Exchange(arena, task), owner(stream) {}
    Stream& owner;
  };

  // stream.cpp: the stream's life.
  void open_scope(uint32_t buffer_limit);
  void run();
  void step();
  void take_fault(const net::Exchange::Fault& fault);
  void check_limits();
  void update_flow();
  void end_filters();
  void finish();
  void count(ManagerStat stat) const { config_.stats[stat].add(); }

  // stream_request.cpp
  void take_request();
  void begin_request();
  void route_request();
  bool admit_tunnel(FilterChains::Chain& chain);
  void start_filters(FilterChains::Chain chain);
  bool is_enabled(size_t filter_index) const;
  void take_restart();
  upstream::Steering steering() override;
  void rewrite_host(mt_headers& request, std::string_view hostname) override;
  void* begin_attempt(mt_headers& request) override;
  void end_attempt(void* begun, const upstream::Pool& pool, unsigned status) override;

  // stream_response.cpp
  void take_ending();
  void take_produced();
  void begin_response(mt_headers* headers);
  void send_response(net::Parcel& parcel);
  void finish_head(net::Parcel& parcel);
  void send_interim(mt_headers* headers);

  // stream_timers.cpp
  template <auto OnExpiry>
  void arm(io::Timer*& timer, io::Millis delay);
  void start_timers();
  void follow_route_timers();
  void note_activity();
  void yield();
  void on_idle();
  void on_request_timeout();
  void on_max_duration();
  void on_log_interval();

  plugin::PinRef<StreamConfig> pin_;
  const StreamConfig& config_;
  io::Arena& arena_;
  stats::Presence active_;
  plugin::Scope first_scope_;
  plugin::Scope* scope_ = &first_scope_;  ///< The filters'. A restart makes another.
  io::Task task_{io::Callback::to<&Stream::run>(this)};
  OwnExchange exchange_;

  io::Timer idle_timer_{io::Callback::to<&Stream::on_idle>(this)};  ///< First for the headers.
  io::Millis idle_timeout_;
  // These are made when they are needed.
  io::Timer* yield_timer_ = nullptr;
  io::Timer* request_timer_ = nullptr;
  io::Timer* duration_timer_ = nullptr;
  io::Timer* log_timer_ = nullptr;

  Routing routing_;
  Trace* trace_ = nullptr;
  std::span<FilterSlot> filters_;
  Pipeline request_;
  Pipeline response_;

  FilterSlot* responder_ = nullptr;
  net::Parcel produced_;  ///< By the responder or for a restart, and not yet in a pipeline.
  mt_headers* produced_interim_ = nullptr;
  const LocalReply* reply_ = nullptr;

  uint16_t request_pauses_ = 0;
  Response response_state_ = Response::none;
  Ending ending_ = Ending::none;  ///< Asked for, and not yet carried out.
  bool response_closed_ = false;  ///< Nothing more may be produced.
  bool request_prepared_ = false;
  bool tells_original_ = false;
  bool is_tunnel_ = false;
  bool tunnels_bytes_ = false;  ///< The tunnel ends here, and the cluster gets its bytes.
  bool answers_head_ = false;
  bool responder_blocked_ = false;
  bool running_ = false;
  bool woken_ = false;
  bool over_ = false;
};

}  // namespace mortise::http
