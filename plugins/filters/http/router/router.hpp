#pragma once

#include <mortise/filter.hpp>

#include "failure_reply.hpp"
#include "retries.hpp"
#include "timeouts.hpp"

namespace router {

/// Does what the request's route says, and relays the response. router.cpp has the way of a
/// request that needs one attempt, and recovery.cpp what follows when an attempt goes wrong.
class Router : public mortise::Filter<RouterSettings> {
 public:
  static constexpr bool kTerminal = true;

  mt_verdict on_request_headers(mortise::Headers headers, bool end);
  mt_verdict on_request_body(mortise::Buffer data, bool end);
  mt_verdict on_request_trailers(mortise::Headers trailers);
  void on_response_blocked(bool blocked);

 private:
  /// Several are live at once only when hedging, which waits for the whole request. So the latest
  /// is the only one that can need more of it.
  struct Attempt {
    Attempt* earlier;
    mt_upstream* upstream;
    mortise::Timer timeout;
    mortise::Timer idle_timeout;
    bool live;
    bool replaced;  ///< A retry has been granted for it.
  };

  static const mt_upstream_callbacks kCallbacks;

  // router.cpp
  mt_verdict answer_directly() const;
  bool passes_strict_check(mortise::Headers headers) const;
  void forward(mortise::Headers headers, bool end);
  mt_failure start_attempt(mortise::Headers headers, bool end);
  void send(const mt_part& part);
  void on_request_complete();
  void start_timers(Attempt& attempt);
  void on_response(Attempt& attempt, const mt_part& part);
  void begin_response(Attempt& attempt, mortise::Headers headers);
  void settle_on(Attempt* winner);
  void tell_attempts(mortise::Headers response) const;
  static void retire(Attempt& attempt);

  // recovery.cpp
  void keep(mortise::Buffer data);
  void enforce_buffer_limit();
  void drop_kept_body();
  bool intercept(Attempt& attempt, mortise::Headers response);
  bool follow_redirect(Attempt& attempt, mortise::Headers response);
  void on_failure(Attempt& attempt, mt_failure failure, std::string_view cause);
  void on_try_timeout(Attempt& attempt, Deadline deadline);
  void on_route_timeout();
  void schedule_retry(Attempt& attempt, std::optional<Millis> requested_wait, bool after_timeout);
  void retry();
  bool has_hope(const Attempt* apart_from = nullptr) const;
  void fail(mt_failure failure, std::string_view cause);
  void fail(Deadline deadline);
  void fail(const FailureReply& answer);

  const mt_route* route_ = nullptr;
  RouteLevels levels_;
  Timeouts timeouts_;
  Retries retries_;
  Mirrors mirrors_;
  Attempt* latest_ = nullptr;
  Attempt* winner_ = nullptr;      ///< The one whose response goes to the client.
  mt_headers* matched_ = nullptr;  ///< The request before its rewrites, while it may be redirected.
  mt_buffer* kept_ = nullptr;      ///< The body so far, while it may be sent again; or null.
  mortise::Timer route_timeout_;
  mortise::Timer back_off_;
  uint64_t completed_ms_ = 0;  ///< When the request ended, or 0. A tunnel's never does.
  uint32_t attempts_ = 0;
  bool is_tunnel_ = false;
  bool request_ended_ = false;
  bool backing_off_ = false;
  bool retries_timeout_ = false;  ///< The coming retry follows a per-try timeout.
  bool response_began_ = false;
};

}  // namespace router
