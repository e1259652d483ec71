#include "upstream/picker.hpp"

#include <algorithm>

#include "io/log.hpp"
#include "mortise/headers.hpp"
#include "upstream/worker_clusters.hpp"

namespace mortise::upstream {
namespace {

constexpr int kDeepestNesting = 8;
constexpr uint32_t kMostRepicks = 1000;

bool was_tried(const Tried* tried, const Endpoint* endpoint) {
  while (tried != nullptr && tried->endpoint != endpoint) tried = tried->earlier;
  return tried != nullptr;
}

bool has_all(const Member& member, const mt_metadata_fields& wanted) {
  const config::Fields& own = config::Metadata::fields(member.metadata.get(), "envoy.lb");
  return std::ranges::all_of(std::span(wanted.items, wanted.count), [&](const auto& field) {
    const mt_metadata_field* found = own.find(view(field.key));
    return found != nullptr && mt_equal(found->json, field.json);
  });
}

bool is_unwanted(const Member& member, const mt_upstream_options& options, const Tried* tried) {
  return (!options.may_repeat && was_tried(tried, member.endpoint.get())) ||
         std::ranges::any_of(std::span(options.omitted, options.omitted_count),
                             [&](const auto& fields) { return has_all(member, fields); });
}

/// Those of the attempts up to the last whole multiple of `attempts_per_priority`.
Selector::Priorities priorities_to_avoid(const Tried* tried, uint32_t attempts_per_priority) {
  Selector::Priorities avoided;
  if (attempts_per_priority == 0) return avoided;
  size_t number = 0;
  for (const Tried* each = tried; each != nullptr; each = each->earlier) ++number;
  const size_t counted = number - number % attempts_per_priority;
  for (; tried != nullptr; tried = tried->earlier) {
    if (number-- <= counted) avoided.set(tried->priority);
  }
  return avoided;
}

Destination at_address(WorkerCluster& cluster, const mt_pick& pick) {
  const std::optional<net::Address> address = net::Address::parse(view(pick.name));
  if (!address) return {MT_FAILURE_NO_ENDPOINT, &cluster};
  const std::string_view refusal =
      pick.kind == MT_PICK_DESTINATION ? WorkerClusters::current()->guard.refusal(*address) : "";
  if (refusal.empty())
    return {MT_FAILURE_NONE, &cluster, cluster.at_address(*address, view(pick.hostname))};
  io::log(MT_LOG_DEBUG, "upstream", "a client may not reach ", address->text(), ": ", refusal);
  return {MT_FAILURE_FORBIDDEN, &cluster};
}

Destination pick_once(WorkerCluster* cluster, const mt_pick_request& request,
                      const Selector::Priorities& avoided) {
  for (int depth = 0; depth < kDeepestNesting; ++depth) {
    const uint32_t dropped = cluster->snapshot().parts.roster->policy.dropped_per_million;
    if (dropped != 0 && request.repick == 0 && io::random_below(1'000'000) < dropped)
      return {MT_FAILURE_DROPPED, cluster};
    const mt_pick pick = cluster->pick(request, avoided);
    if (pick.kind == MT_PICK_ENDPOINT)
      return {MT_FAILURE_NONE, cluster, cluster->member(pick.index)};
    if (pick.kind == MT_PICK_ADDRESS || pick.kind == MT_PICK_DESTINATION)
      return at_address(*cluster, pick);
    WorkerCluster* child =
        pick.kind == MT_PICK_CLUSTER ? WorkerClusters::current()->find(view(pick.name)) : nullptr;
    if (child == nullptr) break;
    cluster = child;
  }
  return {MT_FAILURE_NO_ENDPOINT, cluster};
}

std::string_view without_port(std::string_view authority) {
  if (authority.starts_with('[')) return authority.substr(1, authority.find(']') - 1);
  return authority.substr(0, authority.find(':'));
}

}  // namespace

Wire Destination::wire(mt_upstream_protocol wanted, mt_protocol downstream) const {
  const Snapshot::Parts& parts = cluster->snapshot().parts;
  if (wanted == MT_UPSTREAM_BYTES) return Wire::bytes;
  if (wanted == MT_UPSTREAM_HTTP1 && parts.plugins->codecs.http1) return Wire::http1;
  if (wanted == MT_UPSTREAM_HTTP2 && parts.plugins->codecs.http2) return Wire::http2;
  return parts.settings->fixed_wire.value_or(downstream >= MT_HTTP2 ? Wire::http2 : Wire::http1);
}

Pool& Destination::pool(Wire wire, bool high_priority, const mt_headers* request) const {
  Pool::Key key{wire, high_priority};
  const std::string& header = cluster->snapshot().parts.settings->sni_header;
  if (!header.empty() && request && place.member->tls) {
    const mt_header* name = mt_headers_find(request, str(header));
    if (name == nullptr) name = mt_headers_find_token(request, MT_TOKEN_AUTHORITY);
    if (name != nullptr) key.sni = without_port(view(name->value));
  }
  return cluster->pool(place, key);
}

Destination pick_destination(const mt_upstream_options& options, mt_pick_request request,
                             const Tried* tried) {
  WorkerClusters* clusters = WorkerClusters::current();
  WorkerCluster* cluster = clusters ? clusters->find(view(options.cluster)) : nullptr;
  if (cluster == nullptr) return {MT_FAILURE_NO_CLUSTER};
  if (options.address.size != 0)
    return at_address(*cluster, {.kind = MT_PICK_ADDRESS, .name = options.address});

  const Selector::Priorities avoided = priorities_to_avoid(tried, options.attempts_per_priority);
  Destination found = pick_once(cluster, request, avoided);
  while (found.place.member && request.repick++ < std::min(options.repicks, kMostRepicks) &&
         is_unwanted(*found.place.member, options, tried)) {
    if (!request.has_hash) request.hash = io::random_bits();
    found = pick_once(cluster, request, avoided);
  }
  const ClusterStats& stats = found.cluster->snapshot().parts.settings->stats;
  if (found.failure == MT_FAILURE_NO_ENDPOINT) stats[upstream_cx_none_healthy].add();
  if (found.failure == MT_FAILURE_DROPPED) stats[upstream_rq_drop_overload].add();
  return found;
}

}  // namespace mortise::upstream
