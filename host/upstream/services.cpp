#include "upstream/services.hpp"

#include "mortise/headers.hpp"
#include "plugin/sized.hpp"
#include "upstream/outgoing.hpp"

namespace mortise::upstream {
namespace {

using plugin::Owner;

Outgoing& of(mt_upstream* handle) { return *reinterpret_cast<Outgoing*>(handle); }

/// Hands the response to the owner as it arrives.
class Streamed final : public Outgoing {
 public:
  Streamed(Owner& owner, const mt_upstream_options& options)
      : Outgoing(owner), callbacks_(*options.callbacks), argument_(options.argument) {}

 private:
  void deliver(const mt_part& part) override {
    if (callbacks_.response) callbacks_.response(&owner_, argument_, &part);
  }
  void deliver(mt_failure failure, std::string_view details) override {
    if (callbacks_.failed) callbacks_.failed(&owner_, argument_, failure, str(details));
  }
  void on_writable() override {
    if (callbacks_.writable) callbacks_.writable(&owner_, argument_);
  }

  const mt_upstream_callbacks& callbacks_;
  void* argument_;
};

/// Hands the response to the owner when it is whole.
class Call final : public Outgoing {
 public:
  Call(Owner& owner, mt_call_callback done, void* argument)
      : Outgoing(owner), done_(done), argument_(argument) {}

  void cancel() override {
    timeout.stop();
    Outgoing::cancel();
  }

  io::Timer timeout{io::Callback::to<&Call::on_timeout>(this)};

 private:
  void deliver(const mt_part& part) override {
    if (part.headers && mt_status_is_interim(mt_headers_status(part.headers))) return;
    response_.add(part);
    if (response_.body.size > owner_.scope->buffer_limit) {
      response_.clear();
      complete({.failure = MT_FAILURE_TOO_LARGE});
    } else if (response_.end) {
      complete({.status = mt_headers_status(response_.headers),
                .headers = response_.headers,
                .body = str(response_.body.linearize()),
                .trailers = response_.trailers});
    }
  }
  void deliver(mt_failure failure, std::string_view /*details*/) override {
    complete({.failure = failure});
  }
  void on_writable() override {}

  void on_timeout() {
    time_out();
    complete({.failure = MT_FAILURE_TIMEOUT});
  }

  void complete(mt_call_result result) {
    cancel();
    result.size = sizeof(result);
    if (done_) done_(&owner_, argument_, owner_.memory().make<mt_call_result>(result));
  }

  mt_call_callback done_;
  void* argument_;
  net::Parcel response_;
};

mt_upstream* start_streamed(mt_owner* handle, const mt_upstream_options* given,
                            const mt_part* first, mt_failure* failure) {
  Owner& owner = Owner::from(handle);
  const mt_upstream_options options = plugin::read_sized(given);
  Outgoing* outgoing = owner.memory().make<Streamed>(owner, options);
  *failure = outgoing->start(options, *first);
  return *failure == MT_FAILURE_NONE ? reinterpret_cast<mt_upstream*>(outgoing) : nullptr;
}

mt_failure start_call(mt_owner* handle, const mt_call_request* given, mt_call_callback done,
                      void* argument) {
  constexpr io::Millis kDefaultTimeout = 15'000;
  Owner& owner = Owner::from(handle);
  const mt_call_request request = plugin::read_sized(given);
  const Headers headers = request.headers ? request.headers : mt_headers_create(owner.arena, 6);
  if (!headers.get(MT_TOKEN_METHOD)) headers.set(MT_TOKEN_METHOD, "GET");
  if (!headers.get(MT_TOKEN_PATH)) headers.set(MT_TOKEN_PATH, "/");
  if (!headers.get(MT_TOKEN_AUTHORITY)) {
    headers.set(MT_TOKEN_AUTHORITY, headers.get(MT_TOKEN_HOST).value_or(view(request.cluster)));
  }
  net::Parcel message{.headers = headers.raw(), .end = true};
  message.body.append(view(request.body));
  if (!message.body.empty() || headers.get(MT_TOKEN_CONTENT_LENGTH))
    headers.set(MT_TOKEN_CONTENT_LENGTH, Digits(message.body.size));

  auto* call = owner.memory().make<Call>(owner, done, argument);
  const mt_failure failure =
      call->start({.cluster = request.cluster, .protocol = request.protocol}, message.part());
  if (failure == MT_FAILURE_NONE)
    call->timeout.start(request.timeout_ms ? request.timeout_ms : kDefaultTimeout);
  return failure;
}

mt_str choose(mt_owner* owner, const mt_upstream_options* given) {
  const mt_upstream_options options = plugin::read_sized(given);
  const mt_pick_request request{.size = sizeof(request),
                                .hash = options.hash ? *options.hash : io::random_bits(),
                                .has_hash = options.hash != nullptr,
                                .sender = owner};
  const Member* member = pick_destination(options, request, nullptr).place.member;
  return member ? str(member->endpoint->address.text()) : mt_str{};
}

void cancel(mt_upstream* handle, bool timed_out) {
  if (timed_out) of(handle).time_out();
  of(handle).cancel();
}

}  // namespace

const mt_upstream_service kUpstreamService{
    .size = sizeof(mt_upstream_service),
    .start = start_streamed,
    .send = [](mt_upstream* handle, const mt_part* part) { return of(handle).send(*part); },
    .pause = [](mt_upstream* handle, bool paused) { of(handle).pause(paused); },
    .cancel = cancel,
    .was_sent = [](mt_upstream* handle) { return of(handle).was_sent(); },
    .claim_retry = [](mt_upstream* handle) { return of(handle).claim_retry(); },
    .note = [](mt_upstream* handle, mt_upstream_event event) { of(handle).note(event); },
    .choose = choose,
};

const mt_http_call_service kHttpCallService{.size = sizeof(mt_http_call_service),
                                            .call = start_call};

}  // namespace mortise::upstream
