#pragma once

#include <optional>
#include <span>

#include "http/pipeline.hpp"
#include "http/stream_config.hpp"
#include "net/link.hpp"

namespace mortise::http {

/// One request from a client and its response. It lives in its own arena, and destroys that when it
/// is over.
///
/// Everything happens in `run`, which the loop calls. Codecs, timers and filters only leave word
/// and wake the stream, so no filter is ever called while one is on the stack.
class Stream {
 public:
  /// Work that a filter has started, and that must stop before the arena goes.
  class Errand : public io::Linked<Errand> {
   public:
    virtual void cancel() = 0;

   protected:
    ~Errand() = default;
  };

  /// Starts a stream for a request that is arriving on the link.
  static net::Exchange& open(net::Link& link, io::LocalRef<net::ConnectionInfo> connection,
                             plugin::PinRef<StreamConfig> config);

  Stream(io::Arena& arena, net::Link& link, io::LocalRef<net::ConnectionInfo> connection,
         plugin::PinRef<StreamConfig> config);

  io::Arena& arena() const { return arena_; }
  const plugin::PinRef<StreamConfig>& config() const { return pin_; }
  StreamInfo& info() { return info_; }
  uint32_t buffer_limit() const { return buffer_limit_; }
  Pipeline& pipeline(mt_direction direction) {
    return direction == MT_REQUEST ? request_ : response_;
  }
  bool is_over() const { return over_; }

  // The filters' actions. See abi/stream.h and abi/route.h.
  void wake();
  void reply(const LocalReply& reply);
  void respond(FilterSlot& filter, const mt_part& part);
  void reset(std::string_view details);
  void pause_request(FilterSlot& filter, bool paused);
  void add_errand(Errand& errand) { errands_.push_back(errand); }

  const Route* route() const { return route_; }
  void match_route();
  void prepare_request();
  void* route_config(const FilterSlot& filter, mt_route_level level) const;

 private:
  /// Where the response has got to.
  enum class Response : uint8_t { none, in_filters, begun, sent };
  enum class Ending : uint8_t { none, reply, reset };

  void run();
  void step();
  void take_fault(const net::Exchange::Fault& fault);
  void take_request();
  void begin_request();
  void start_filters();
  void take_ending();
  void take_produced();
  void begin_response(mt_headers* headers);
  void send_response(net::Parcel& parcel);
  void send_interim(mt_headers* headers);
  void check_limits();
  void update_flow();
  void on_timeout();
  void finish();

  void count(ManagerStat stat) const { config_.stats[stat].add(); }

  plugin::PinRef<StreamConfig> pin_;
  const StreamConfig& config_;
  io::Arena& arena_;
  uint32_t buffer_limit_;
  stats::Presence active_;
  io::Task task_{io::Callback::to<&Stream::run>(this)};
  io::Timer timeout_{io::Callback::to<&Stream::on_timeout>(this)};  ///< Headers, then idleness.
  io::Timer* yield_ = nullptr;
  net::Exchange exchange_;
  StreamInfo info_;
  const Route* route_ = nullptr;

  std::span<FilterSlot> filters_;
  Pipeline request_;
  Pipeline response_;
  io::List<Errand> errands_;

  FilterSlot* responder_ = nullptr;
  net::Parcel produced_;  ///< By the responder or a reply, and not yet in the pipeline.
  mt_headers* produced_interim_ = nullptr;

  uint16_t request_pauses_ = 0;
  Response response_state_ = Response::none;
  Ending ending_ = Ending::none;  ///< Asked for, and not yet carried out.
  bool response_closed_ = false;  ///< Nothing more may be produced.
  bool request_ended_ = false;
  bool request_prepared_ = false;
  bool answers_head_ = false;
  bool responder_blocked_ = false;
  bool running_ = false;
  bool woken_ = false;
  bool over_ = false;
};

}  // namespace mortise::http
