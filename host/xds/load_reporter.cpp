#include "xds/load_reporter.hpp"

#include "config/schema.hpp"
#include "config/wire.hpp"
#include "xds/descriptions.hpp"

namespace mortise::xds {
namespace {

constexpr io::Millis kShortestInterval = 10;

void add(Json& load, const char* field, int64_t amount) {
  load[field] = load.value(field, int64_t{0}) + std::max<int64_t>(amount, 0);
}

}  // namespace

LoadReporter::LoadReporter(const Server& server)
    : stream_(server, "/envoy.service.load_stats.v3.LoadReportingService/StreamLoadStats",
              "envoy.service.load_stats.v3.LoadStatsRequest", *this) {}

void LoadReporter::on_open() { stream_.send({{"node", *stream_.server().node}}); }

void LoadReporter::on_message(std::string_view bytes) {
  const auto tree =
      config::decode("envoy.service.load_stats.v3.LoadStatsResponse", bytes, "the response");
  const config::Node response(tree.get());
  const std::vector<std::string> names = response["clusters"].strings();
  names_ = {names.begin(), names.end()};
  wants_all_ = response["send_all_clusters"].boolean();
  wants_endpoints_ = response["report_endpoint_granularity"].boolean();
  interval_ = std::max(response["load_reporting_interval"].milliseconds(10'000), kShortestInterval);
  // Load from before a cluster was asked for is not reported.
  for (const upstream::Cluster* cluster : wanted_clusters()) {
    if (const auto [mark, is_new] = marks_.try_emplace(cluster->settings().name); is_new)
      measure(*cluster, {}, mark->second);
  }
  timer_.stop();
  timer_.start(interval_);
}

std::vector<const upstream::Cluster*> LoadReporter::wanted_clusters() const {
  std::vector<const upstream::Cluster*> wanted;
  for (const auto& [name, cluster] : stream_.server().clusters->active()) {
    if (wants_all_ || names_.contains(name)) wanted.push_back(cluster.get());
  }
  return wanted;
}

Json LoadReporter::measure(const upstream::Cluster& cluster, const Mark& since, Mark& now) const {
  now.time = io::Loop::current().now();
  for (const auto cause :
       {upstream::upstream_rq_drop_overload, upstream::upstream_rq_pending_overflow})
    now.dropped += cluster.settings().stats[cause].value();
  std::map<std::pair<uint32_t, upstream::Locality>, Json> localities;
  for (const upstream::Member& member : cluster.roster().members) {
    const stats::Group& stats = member.endpoint->stats;
    const Counts total{stats[upstream::rq_success].value(), stats[upstream::rq_error].value(),
                       stats[upstream::rq_total].value()};
    if (!now.endpoints.emplace(member.endpoint, total).second) continue;
    const Counts before =
        since.endpoints.contains(member.endpoint) ? since.endpoints.at(member.endpoint) : Counts{};
    const int64_t in_progress = stats[upstream::rq_active].value();
    if (total == before && in_progress == 0) continue;

    auto add_load = [&](Json& load) {
      add(load, "total_successful_requests", total[0] - before[0]);
      add(load, "total_error_requests", total[1] - before[1]);
      add(load, "total_issued_requests", total[2] - before[2]);
      add(load, "total_requests_in_progress", in_progress);
    };
    Json& locality = localities
                         .try_emplace({member.priority, *member.locality},
                                      Json{{"locality", describe(*member.locality)},
                                           {"priority", member.priority}})
                         .first->second;
    add_load(locality);
    if (wants_endpoints_)
      add_load(locality["upstream_endpoint_stats"].emplace_back(
          Json{{"address", describe(member.endpoint->address)}}));
  }

  const auto elapsed = static_cast<int64_t>(now.time - since.time);
  Json load{
      {"cluster_name", cluster.settings().name},
      {"cluster_service_name",
       cluster.resource()->node()["eds_cluster_config"]["service_name"].string()},
      {"total_dropped_requests", now.dropped - since.dropped},
      {"load_report_interval", config::duration_text(elapsed / 1000, elapsed % 1000 * 1'000'000)}};
  for (auto& [key, locality] : localities)
    load["upstream_locality_stats"].push_back(std::move(locality));
  return load;
}

void LoadReporter::report() {
  Json request{{"node", *stream_.server().node}};
  std::map<std::string, Mark> marks;
  for (const upstream::Cluster* cluster : wanted_clusters()) {
    const std::string& name = cluster->settings().name;
    const Mark& since =
        marks_.try_emplace(name, Mark{.time = io::Loop::current().now() - interval_}).first->second;
    request["cluster_stats"].push_back(measure(*cluster, since, marks[name]));
  }
  marks_ = std::move(marks);
  stream_.send(request);
  stats::named("load_reporter.responses", stats::Kind::counter).add();
  timer_.start(interval_);
}

}  // namespace mortise::xds
