// This generation's handle on the host, and its services.
#pragma once

#include <string_view>

#include "abi.h"
#include "text.hpp"

/// Keeps a symbol out of the dynamic linker's sight, whatever the compiler's flags. Otherwise two
/// generations of a plugin would share it.
#define MORTISE_PRIVATE __attribute__((visibility("hidden")))

namespace mortise {

struct Services {
  const mt_host* host;
  const mt_buffer_service* buffer;
  const mt_cluster_service* cluster;
  const mt_cluster_facts_service* cluster_facts;
  const mt_codec_service* codec;
  const mt_config_service* config;
  const mt_connection_service* connection;
  const mt_datagram_service* datagram;
  const mt_dns_service* dns;
  const mt_environment_service* environment;
  const mt_header_edit_service* header_edit;
  const mt_http_call_service* http_call;
  const mt_job_service* job;
  const mt_log_file_service* log_file;
  const mt_matcher_service* matcher;
  const mt_metadata_service* metadata;
  const mt_post_service* post;
  const mt_probe_service* probe;
  const mt_record_service* record;
  const mt_route_service* route;
  const mt_stats_service* stats;
  const mt_stream_service* stream;
  const mt_timer_service* timer;
  const mt_upstream_service* upstream;
  const mt_xds_service* xds;

  void connect(const mt_host* handle) {
    host = handle;
    find(buffer, MT_BUFFER_SERVICE);
    find(cluster, MT_CLUSTER_SERVICE);
    find(cluster_facts, MT_CLUSTER_FACTS_SERVICE);
    find(codec, MT_CODEC_SERVICE);
    find(config, MT_CONFIG_SERVICE);
    find(connection, MT_CONNECTION_SERVICE);
    find(datagram, MT_DATAGRAM_SERVICE);
    find(dns, MT_DNS_SERVICE);
    find(environment, MT_ENVIRONMENT_SERVICE);
    find(header_edit, MT_HEADER_EDIT_SERVICE);
    find(http_call, MT_HTTP_CALL_SERVICE);
    find(job, MT_JOB_SERVICE);
    find(log_file, MT_LOG_FILE_SERVICE);
    find(matcher, MT_MATCHER_SERVICE);
    find(metadata, MT_METADATA_SERVICE);
    find(post, MT_POST_SERVICE);
    find(probe, MT_PROBE_SERVICE);
    find(record, MT_RECORD_SERVICE);
    find(route, MT_ROUTE_SERVICE);
    find(stats, MT_STATS_SERVICE);
    find(stream, MT_STREAM_SERVICE);
    find(timer, MT_TIMER_SERVICE);
    find(upstream, MT_UPSTREAM_SERVICE);
    find(xds, MT_XDS_SERVICE);
  }

 private:
  template <typename Table>
  void find(const Table*& table, const char* id) {
    table = static_cast<const Table*>(host->service(host, id));
  }
};

/// Filled in before any of the plugin's hooks run.
MORTISE_PRIVATE inline Services services{};

MORTISE_PRIVATE inline void log(mt_log_level level, std::string_view message) {
  services.host->log(services.host, level, str(message));
}

/// Make counters and gauges while configuring. Their values outlast a reload.
class Counter {
 public:
  explicit Counter(std::string_view name) : stat_(services.stats->counter(str(name))) {}
  void add(uint32_t amount = 1) const { services.stats->add(stat_, amount); }

 private:
  mt_stat stat_;
};

class Histogram {
 public:
  explicit Histogram(std::string_view name) : stat_(services.stats->histogram(str(name))) {}
  void record(uint64_t value) const { services.stats->record(stat_, value); }

 private:
  mt_stat stat_;
};

class Gauge {
 public:
  explicit Gauge(std::string_view name) : stat_(services.stats->gauge(str(name))) {}
  void add(int64_t amount) const { services.stats->add(stat_, amount); }

 private:
  mt_stat stat_;
};

}  // namespace mortise
