// Asks another service whether each request may pass. The worker serves other streams meanwhile.

#include <mortise/filter.hpp>

namespace {

struct Authority {
  explicit Authority(const mortise::Setup& setup)
      : cluster(setup.config["cluster"].string()),
        timeout(setup.config["timeout"].duration(std::chrono::seconds(1))),
        denied(setup.stat_prefix + "authorize.denied") {
    if (cluster.empty()) setup.config.reject("`cluster` is required");
  }

  std::string cluster;
  std::chrono::milliseconds timeout;
  mortise::Counter denied;
};

class Authorize : public mortise::Filter<Authority> {
 public:
  mt_verdict on_request_headers(mortise::Headers headers, bool /*end*/) {
    const mortise::Headers question = make_headers();
    question.set(":path", "/check");
    question.set("authorization", headers["authorization"]);
    // If the client leaves first, the call is cancelled and the callback never runs.
    call({.cluster = settings().cluster, .headers = question, .timeout = settings().timeout},
         [this](const mt_call_result& answer) { on_answer(answer); });
    return MT_HOLD;
  }

 private:
  void on_answer(const mt_call_result& answer) const {
    if (answer.failure != MT_FAILURE_NONE || answer.status >= 500) {
      reply(503, "Cannot check your credentials.\n", "authorize_unavailable");
    } else if (answer.status != 200) {
      settings().denied.add();
      reply(403, "Not allowed.\n", "authorize_denied");
    } else {
      // Always set, so that a client cannot supply its own.
      request_headers().set("x-user", mortise::Headers(answer.headers)["x-user"]);
      resume(MT_REQUEST);
    }
  }
};

}  // namespace

MORTISE_PLUGIN(.name = "authorize", .version = "1.0.0",
               .factories = {
                   mortise::http_filter<Authorize>("authorize",
                                                   "type.googleapis.com/examples.Authorize")})
