#include "link.hpp"

#include <mortise/host_port.hpp>

namespace redis_proxy {
namespace {

namespace resp = mortise::resp;
using mortise::Buffer;
using mortise::services;
using mortise::str;
using mortise::view;
using mortise::redis::Want;

constexpr uint8_t kMostRedirections = 3;
constexpr std::chrono::seconds kIdleCheckInterval{1};
/// How many checks an unused link lasts while the worker has clients, and while it has none.
constexpr uint32_t kIdleChecksWithClients = 60;
constexpr uint32_t kIdleChecksAlone = 2;

}  // namespace

const mt_upstream_callbacks Link::kCallbacks = {
    .response =
        [](mt_owner* job, void* self, const mt_part* part) noexcept {
          guard(job, [&] { static_cast<Link*>(self)->on_bytes(*part); });
        },
    .failed = [](mt_owner* job, void* self, mt_failure,
                 mt_str) noexcept { guard(job, [&] { static_cast<Link*>(self)->fail(); }); }};

bool Link::connect() {
  const mt_upstream_options options{.size = sizeof(options),
                                    .cluster = str(cluster_),
                                    .callbacks = &kCallbacks,
                                    .argument = this,
                                    .protocol = MT_UPSTREAM_BYTES,
                                    .address = str(address_)};
  const mt_part nothing{};
  mt_failure failure = MT_FAILURE_NONE;
  upstream_ = services.upstream->start(raw(), &options, &nothing, &failure);
  if (upstream_ == nullptr) {
    end();
    return false;
  }
  open_ = true;
  output_ = services.buffer->create(raw()->arena);
  write_greeting();
  op_timer_ = make_timer([this] {
    services.upstream->cancel(upstream_, /*timed_out=*/true);
    fail();
  });
  idle_timer_ = make_timer([this] { check_idleness(); });
  idle_timer_.start(kIdleCheckInterval);
  return true;
}

void Link::write_greeting() {
  const mt_cluster_facts& facts = *mortise::services.cluster_facts->find(mortise::str(cluster_));
  std::string greeting;
  if (resp::write_login(greeting, view(facts.username), view(facts.password))) ++greeting_replies_;
  if (view(facts.type) == mortise::redis::kClusterType && settings().read_policy != Want::primary) {
    resp::write_command(greeting, {"READONLY"});
    ++greeting_replies_;
  }
  Buffer(output_).append(greeting);
}

void Link::send(Fragment& fragment, bool asking) {
  fragment.replies_to_skip = std::exchange(greeting_replies_, 0) + (asking ? 1 : 0);
  if (asking) Buffer(output_).append("*1\r\n$6\r\nASKING\r\n");
  Buffer(output_).append(fragment.request);
  if (connected_ && !pending_.front()) op_timer_.start(settings().op_timeout);
  pending_.push(fragment);
  idle_checks_ = 0;
  // What waits here is bounded by each client's limit on commands in flight.
  const mt_part part{.body = output_};
  services.upstream->send(upstream_, &part);
}

void Link::on_bytes(const mt_part& part) {
  bool progressed = !std::exchange(connected_, true);
  if (part.body) replies_.feed(part.body);
  for (std::string_view reply = replies_.next(); !reply.empty(); reply = replies_.next()) {
    if (!pending_.front()) return fail();
    on_reply(reply);
    progressed = true;
  }
  if (part.end || replies_.is_broken()) return fail();
  if (!pending_.front()) return op_timer_.stop();
  if (progressed) op_timer_.start(settings().op_timeout);
}

void Link::on_reply(std::string_view reply) {
  if (pending_.front()->replies_to_skip != 0) {
    --pending_.front()->replies_to_skip;
    if (reply.starts_with('-'))
      mortise::log(MT_LOG_WARNING,
                   address_ + " said: " + std::string(resp::Reader(reply).next().text));
    return;
  }
  Fragment& fragment = pending_.pop();
  if (reply.starts_with("-CLUSTERDOWN")) report(fragment, Want::report_failure);
  if (!redirect(fragment, reply)) fragment.complete(reply);
}

bool Link::redirect(Fragment& fragment, std::string_view reply) {
  const bool asking = reply.starts_with("-ASK ");
  if (!settings().follows_redirections || !(asking || reply.starts_with("-MOVED "))) return false;
  report(fragment, Want::report_redirection);

  // Redis puts no brackets around an IPv6 address, and gives no host if it is this node's.
  const std::string_view error = resp::Reader(reply).next().text;
  const std::string_view place = error.substr(error.rfind(' ') + 1);
  const size_t colon = place.rfind(':');
  mortise::HostPort target{place.substr(0, colon),
                           mortise::parse_number<uint16_t>(place.substr(colon + 1)).value_or(0)};
  if (colon == 0) target.host = mortise::HostPort::parse(address_).value_or(target).host;
  const bool follows =
      target.port != 0 && target.is_ip() && fragment.redirections++ < kMostRedirections;
  services.upstream->note(upstream_, follows ? MT_EVENT_INTERNAL_REDIRECT_SUCCEEDED
                                             : MT_EVENT_INTERNAL_REDIRECT_FAILED);
  if (follows) worker_.send(raw(), target.text(), fragment, asking);
  return follows;
}

void Link::report(const Fragment& fragment, Want trouble) const {
  if (fragment.slot)
    choose_node(raw(), cluster_, mortise::redis::SlotQuery{*fragment.slot, trouble}.hash());
}

void Link::check_idleness() {
  const uint32_t limit = worker_.clients == 0 ? kIdleChecksAlone : kIdleChecksWithClients;
  if (pending_.front() || ++idle_checks_ < limit) return idle_timer_.start(kIdleCheckInterval);
  end();
  close();
}

void Link::fail() {
  for (const Fragment* fragment = pending_.front(); fragment != nullptr; fragment = fragment->next)
    report(*fragment, Want::report_failure);
  end();
  close();
}

void Link::close() {
  if (std::exchange(open_, false)) worker_.forget(*this);
  while (pending_.front()) pending_.pop().fail("upstream failure");
}

}  // namespace redis_proxy
