#pragma once

#include <memory>

#include "body_writer.hpp"
#include "message_reader.hpp"

namespace http1 {

/// One connection, which carries one exchange at a time. Client and Server supply the heads.
class Session {
 public:
  using Settings = http1::Settings;
  static constexpr mt_protocol kProtocol = MT_HTTP11;
  static constexpr bool kStatelessWhenIdle = true;

  static std::unique_ptr<Session> open(const Settings& settings, mt_link& link);

  Session(const Settings& settings, mt_link& link)
      : settings_(settings), link_(link), reader_(link) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  mt_receive_result receive(mortise::Buffer input, bool eof);
  uint32_t concurrency() const { return 1; }
  bool send(mt_exchange& exchange, const mt_part& part);
  void pause(mt_exchange&, bool paused) { current_.paused = paused; }
  void close_stream(mt_exchange& exchange);
  void drain(mt_drain_stage stage);

 protected:
  enum class Sending { kHead, kBody, kFinished, kFailed };
  enum class TunnelState { kNone, kAsked, kOpen, kRefused };

  struct Current {
    mt_exchange* exchange = nullptr;
    Sending sending = Sending::kHead;
    BodyWriter body;
    unsigned interim_responses = 0;
    Asked asked;
    TunnelState tunnel = TunnelState::kNone;
    mt_part early{};  ///< What a client was given for a tunnel that is not yet open.
    bool owes_writable = false;
    bool http_10 = false;
    bool paused = false;
    bool unreadable = false;  ///< The peer's message had a fault.
  };

  virtual mt_receive_result read(mortise::Buffer input, bool eof) = 0;

  /// Parses a head and reports it.
  virtual Verdict read_head(FieldBlock& block) = 0;
  virtual void report(const Fault& fault) = 0;

  /// Writes a head. Unless it is an interim one, this calls `begin_body` first. If either finds the
  /// part invalid, it writes nothing and returns false.
  virtual bool write_head(const mt_part& part) = 0;
  bool begin_body(const BodyWriter& body, const mt_part& first);

  /// Reads the current exchange's message as far as it can.
  mt_receive_result read_message(mortise::Buffer input, bool eof);
  void report_final_head(const Head& head);

  /// Acts on the final response to a request for a tunnel.
  void settle_tunnel(bool accepted);

  void retire();

  const Settings& settings_;
  mt_link& link_;
  MessageReader reader_;
  Current current_;
  bool draining_ = false;
  bool retired_ = false;

 private:
  Verdict read_heads(mortise::Buffer input);
  Verdict read_body(mortise::Buffer input, bool eof);
  bool write(const mt_part& part);
  void write_body(const mt_part& part);
  void hold(const mt_part& part);
};

}  // namespace http1
