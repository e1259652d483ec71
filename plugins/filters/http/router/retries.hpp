#pragma once

#include <optional>

#include "control_headers.hpp"
#include "retry_policy.hpp"

namespace router {

/// One request's right to be tried again: for what, how often and after how long.
class Retries {
 public:
  Retries() = default;
  Retries(const RetryPolicy& policy, const ControlHeaders& controls, mortise::Headers request);

  /// Whether any outcome is retried.
  explicit operator bool() const { return conditions_ != 0; }
  void forgo() { conditions_ = 0; }

  bool covers(mortise::Headers response) const;
  bool covers(mt_failure failure, bool was_sent) const;

  /// Takes one of the retries that are left. Returns false if there is none.
  bool spend();

  /// How long the response asks us to wait, if the policy heeds it.
  std::optional<Millis> requested_wait(mortise::Headers response) const;
  Millis next_back_off() { return policy_->back_off.wait(back_offs_++); }

  /// Keeps a retry away from the endpoints and priorities that the policy names.
  void steer(mt_upstream_options& options) const;

 private:
  bool lists_status(unsigned status) const;
  bool lists_header_of(mortise::Headers response) const;

  const RetryPolicy* policy_ = nullptr;
  const ControlHeaders* controls_ = nullptr;
  uint32_t conditions_ = 0;
  uint32_t left_ = 0;
  uint32_t back_offs_ = 0;
};

}  // namespace router
