#include "upstream/outgoing.hpp"

#include "mortise/headers.hpp"
#include "upstream/outlier_rules.hpp"
#include "upstream/worker_clusters.hpp"

namespace mortise::upstream {
namespace {

using Section = StatusStats::Section;

/// A gRPC error comes with a 200, and is judged as the HTTP status that it stands for.
unsigned effective_status(Headers response) {
  const std::optional<std::string_view> grpc = response.get(MT_TOKEN_GRPC_STATUS);
  if (grpc == "14") return 503;
  if (grpc == "4") return 504;
  return grpc == "2" || grpc == "12" || grpc == "13" || grpc == "15" ? 500 : response.status();
}

/// Counts the status that ends a request.
void count_final_status(unsigned status, const StatusStats& cluster, bool internal,
                        std::span<const RouteStats* const> routes) {
  cluster.count(status);
  cluster.count(status, internal ? Section::internal : Section::external);
  for (const RouteStats* stats : routes) {
    if (stats) stats->statuses.count(status);
  }
}

}  // namespace

mt_failure Outgoing::find_pools(const mt_upstream_options& options, mt_headers* headers,
                                Pool*& pool, Pool*& plan_b) {
  if (auto* target = dynamic_cast<FixedTarget*>(owner_.scope->heritage.get())) {
    pool = target->pool(options.protocol);
    return pool ? MT_FAILURE_NONE : MT_FAILURE_NO_ENDPOINT;
  }
  const Steering steering = origin_ ? origin_->steering() : Steering();
  route_stats_ = steering.stats;
  internal_ = steering.internal || !origin_;
  const std::optional<uint64_t> hash = options.hash ? *options.hash : steering.hash;
  const Destination found =
      pick_destination(options,
                       {.size = sizeof(mt_pick_request),
                        .headers = headers,
                        .hash = hash ? *hash : io::random_bits(),
                        .has_hash = hash.has_value(),
                        .criteria = steering.criteria,
                        .original_destination = str(steering.original_destination),
                        .sender = &owner_},
                       tried_.earlier);
  if (found.failure != MT_FAILURE_NONE) return found.failure;

  const Member& member = *found.place.member;
  tried_.endpoint = member.endpoint.get();
  tried_.priority = member.priority;
  if (steering.rewrites_host && !member.endpoint->hostname.empty())
    origin_->rewrite_host(*headers, member.endpoint->hostname);
  const Wire wire =
      found.wire(steering.as_bytes ? MT_UPSTREAM_BYTES : options.protocol, steering.downstream);
  if (wire == Wire::by_alpn && mt_headers_find_token(headers, MT_TOKEN_UPGRADE)) {
    // Held, since making the second pool may push out the first.
    plan_b =
        owner_.memory()
            .make<io::LocalRef<Pool>>(&found.pool(Wire::http1, steering.high_priority, headers))
            ->get();
  }
  pool = &found.pool(wire, steering.high_priority, headers);
  return MT_FAILURE_NONE;
}

mt_failure Outgoing::start(const mt_upstream_options& options, mt_part first) {
  if (owner_.scope->is_over() || (!first.headers && options.protocol != MT_UPSTREAM_BYTES))
    return MT_FAILURE_INVALID_REQUEST;
  counts_status_ = !options.skip_status_stats && options.protocol != MT_UPSTREAM_BYTES;
  previous_ = reinterpret_cast<Outgoing*>(options.previous);
  tried_.earlier = previous_ ? &previous_->tried_ : nullptr;
  if (options.is_attempt) origin_ = static_cast<Origin*>(owner_.scope->subject);

  Pool* pool = nullptr;
  Pool* plan_b = nullptr;
  const mt_failure failure = find_pools(options, first.headers, pool, plan_b);
  if (origin_) {
    UpstreamRecord& record = origin_->upstream_record();
    if (record.cluster != view(options.cluster))
      record.cluster = owner_.memory().copy(view(options.cluster));
    ++record.attempts;
    if (pool && first.headers) span_ = origin_->begin_attempt(*first.headers);
  }
  if (failure == MT_FAILURE_NO_ENDPOINT && origin_ && counts_status_) {
    if (const WorkerCluster* cluster = WorkerClusters::current()->find(view(options.cluster))) {
      count_final_status(503, cluster->snapshot().parts.settings->stats.statuses, internal_,
                         route_stats_);
    }
  }
  if (pool == nullptr) return failure;

  if (first.headers == nullptr) first.headers = mt_headers_create(owner_.arena, 0);
  if (first.end) note_sent();
  const bool started = request_.start(*pool, first, plan_b);
  write_record();
  if (!started) {
    count_status(503);
    conclude();
    return MT_FAILURE_OVERFLOW;
  }
  for (const RouteStats* stats : route_stats_) {
    if (stats) stats->add(upstream_rq_total);
  }
  if (settings().max_stream_duration != 0 && pool->key().wire != Wire::bytes) {
    duration_timer_ =
        owner_.memory().make<io::Timer>(io::Callback::to<&Outgoing::on_too_long>(this));
    duration_timer_->start(settings().max_stream_duration);
  }
  owner_.scope->add(*this);
  return MT_FAILURE_NONE;
}

bool Outgoing::send(const mt_part& part) {
  if (part.end) note_sent();
  return request_.send(part);
}

void Outgoing::note_sent() { sent_us_ = io::Loop::current().now_us(); }

void Outgoing::on_response(const mt_part& part) {
  const uint64_t now = io::Loop::current().now_us();
  const bool is_head = part.headers && !mt_status_is_interim(mt_headers_status(part.headers));
  if (is_head) {
    responded_us_ = now;
    status_ = mt_headers_status(part.headers);
    const unsigned effective = effective_status(part.headers);
    Endpoint& endpoint = request_.pool()->endpoint();
    endpoint.stats[effective >= 500 ? rq_error : rq_success].add();
    if (settings().outliers) settings().outliers->note_response(endpoint, effective);
    if (previous_) previous_->retry_.reset();
    retry_.reset();  // A hedged attempt can answer before its successor does.
    write_record();
  }
  if (part.end) {
    if (origin_) origin_->upstream_record().response_ended_us = now;
    const uint64_t taken_ms = (now - (sent_us_ ? sent_us_ : started_us_)) / 1000;
    if (counts_status_) settings().stats[upstream_rq_time].record(taken_ms);
    for (const RouteStats* stats : route_stats_) {
      if (stats && counts_status_) stats->record_time(taken_ms);
    }
    if (request_.is_over()) conclude();
  }
  deliver(part);
  if (is_head) count_status(status_);
}

void Outgoing::on_failure(mt_failure failure, std::string_view details) {
  if (previous_) previous_->retry_.reset();
  if (failure != MT_FAILURE_OVERFLOW && failure != MT_FAILURE_INVALID_REQUEST)
    note_local_failure(503);
  write_record();
  if (origin_ && !was_sent()) origin_->upstream_record().transport_failure = details;
  conclude();
  deliver(failure, details);
  if (status_ == 0) count_status(failure == MT_FAILURE_PROTOCOL_ERROR ? 502 : 503);
}

void Outgoing::on_too_long() {
  count(upstream_rq_max_duration_reached);
  cancel();
  deliver(MT_FAILURE_MAX_DURATION, "");
}

void Outgoing::cancel() {
  request_.cancel();
  conclude();
}

void Outgoing::time_out() {
  count(upstream_rq_timeout);
  if (!request_.is_over()) {
    request_.pool()->endpoint().stats[rq_timeout].add();
    note_local_failure(504);
    if (status_ == 0) count_status(504);
  }
  cancel();
}

bool Outgoing::claim_retry() {
  if (retry_) return true;
  const Pool& pool = *request_.pool();
  const uint32_t just_answered = status_ != 0 && request_.is_over() ? 1 : 0;
  const bool allowed =
      pool.usage().retries.count() < pool.limits().retries_allowed(pool.usage(), just_answered);
  count(allowed ? upstream_rq_retry : upstream_rq_retry_overflow);
  if (allowed) retry_.emplace(pool.usage().retries);
  return allowed;
}

void Outgoing::note(mt_upstream_event event) {
  if (static_cast<unsigned>(event) > MT_EVENT_INTERNAL_REDIRECT_FAILED) return;
  count(static_cast<ClusterStat>(upstream_rq_per_try_timeout + static_cast<unsigned>(event)));
  if (event != MT_EVENT_PER_TRY_TIMEOUT && event != MT_EVENT_PER_TRY_IDLE_TIMEOUT) return;
  if (previous_) previous_->retry_.reset();
  request_.pool()->endpoint().stats[rq_timeout].add();
  note_local_failure(504);
}

void Outgoing::note_local_failure(unsigned as_status) {
  if (std::exchange(blamed_, true)) return;
  Endpoint& endpoint = request_.pool()->endpoint();
  if (status_ == 0) endpoint.stats[rq_error].add();
  if (settings().outliers) settings().outliers->note_local_failure(endpoint, as_status);
}

void Outgoing::count(ClusterStat stat) const {
  settings().stats[stat].add();
  for (const RouteStats* stats : route_stats_) {
    if (stats) stats->add(stat);
  }
}

void Outgoing::count_status(unsigned status) const {
  if (!counts_status_) return;
  const StatusStats& statuses = settings().stats.statuses;
  if (retry_) return statuses.count(status, Section::retry);
  count_final_status(status, statuses, internal_, route_stats_);
}

void Outgoing::write_record() const {
  if (origin_ == nullptr) return;
  UpstreamRecord& record = origin_->upstream_record();
  record.pool = request_.pool();
  record.connection = request_.connection();
  record.protocol = request_.exchange().protocol;
  record.transport_failure = {};
  record.started_us = started_us_;
  record.sent_us = sent_us_;
  record.response_began_us = responded_us_;
}

void Outgoing::conclude() {
  if (std::exchange(concluded_, true)) return;
  if (duration_timer_) duration_timer_->stop();
  if (origin_ == nullptr) return;
  UpstreamRecord& record = origin_->upstream_record();
  record.bytes_sent += request_.exchange().bytes_sent;
  record.bytes_received += request_.exchange().bytes_received;
  if (span_) origin_->end_attempt(span_, *request_.pool(), status_);
}

}  // namespace mortise::upstream
