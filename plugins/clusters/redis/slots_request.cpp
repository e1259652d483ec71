#include "slots_request.hpp"

namespace redis_cluster {

using mortise::services;
using mortise::str;
using mortise::view;

const mt_upstream_callbacks SlotsRequest::kCallbacks = {
    .response =
        [](mt_owner* job, void* self, const mt_part* part) noexcept {
          guard(job, [&] { static_cast<SlotsRequest*>(self)->on_bytes(*part); });
        },
    .failed =
        [](mt_owner* job, void* self, mt_failure, mt_str) noexcept {
          guard(job, [&] { static_cast<SlotsRequest*>(self)->finish({}); });
        }};

void SlotsRequest::send(std::string_view cluster, std::string_view address,
                        std::chrono::milliseconds timeout) {
  const mt_cluster_facts& facts = *mortise::services.cluster_facts->find(mortise::str(cluster));
  std::string commands;
  awaits_login_ = mortise::resp::write_login(commands, view(facts.username), view(facts.password));
  mortise::resp::write_command(commands, {"CLUSTER", "SLOTS"});
  const mortise::Buffer body = services.buffer->create(raw()->arena);
  body.append(commands);

  const mt_upstream_options options{.size = sizeof(options),
                                    .cluster = str(cluster),
                                    .callbacks = &kCallbacks,
                                    .argument = this,
                                    .protocol = MT_UPSTREAM_BYTES,
                                    .address = str(address)};
  const mt_part first{.body = body.raw()};
  mt_failure failure = MT_FAILURE_NONE;
  if (!services.upstream->start(raw(), &options, &first, &failure)) return finish({});
  make_timer([this] { finish({}); }).start(timeout);
}

void SlotsRequest::on_bytes(const mt_part& part) {
  if (part.body) replies_.feed(part.body);
  for (std::string_view reply = replies_.next(); !reply.empty(); reply = replies_.next()) {
    if (!std::exchange(awaits_login_, false) || reply.starts_with('-')) return finish(reply);
  }
  if (part.end || replies_.is_broken()) finish({});
}

void SlotsRequest::finish(std::string_view reply) {
  end();
  done_(reply);
}

}  // namespace redis_cluster
