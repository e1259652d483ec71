#include "plugin/services.hpp"

#include <map>

#include <mortise/abi/headers.h>
#include <mortise/abi/stats.h>
#include <mortise/text.hpp>

#include "io/buffer.hpp"
#include "plugin/configuring.hpp"
#include "plugin/owner.hpp"
#include "stats/stats.hpp"

namespace mortise::plugin {
namespace {

std::map<std::string_view, const void*>& tables() {
  static std::map<std::string_view, const void*> instance;
  return instance;
}

constexpr mt_headers_service kHeadersService{.size = sizeof(mt_headers_service),
                                             .create = mt_headers_create,
                                             .find = mt_headers_find,
                                             .add = mt_headers_add,
                                             .set = mt_headers_set,
                                             .remove = mt_headers_remove};

template <stats::Kind Kind>
mt_stat named_stat(mt_str name) noexcept {
  return {stats::named(view(name), Kind).cell()};
}

constexpr mt_stats_service kStatsService{
    .size = sizeof(mt_stats_service),
    .counter = named_stat<stats::Kind::counter>,
    .gauge = named_stat<stats::Kind::gauge>,
    .add = [](mt_stat stat, int64_t amount) { stats::Stat(stat.cell).add(amount); },
    .histogram = named_stat<stats::Kind::histogram>,
    .record = [](mt_stat stat, uint64_t value) { stats::Stat(stat.cell).record(value); }};

}  // namespace

void provide_service(std::string_view id, const void* table) { tables()[id] = table; }

void provide_basic_services() {
  provide_service(MT_BUFFER_SERVICE, &io::kBufferService);
  provide_service(MT_CONFIG_SERVICE, &kConfigService);
  provide_service(MT_HEADERS_SERVICE, &kHeadersService);
  provide_service(MT_STATS_SERVICE, &kStatsService);
  provide_service(MT_ENVIRONMENT_SERVICE, &kEnvironmentService);
  provide_service(MT_JOB_SERVICE, &kJobService);
  provide_service(MT_METADATA_SERVICE, &kMetadataService);
  provide_service(MT_POST_SERVICE, &kPostService);
  provide_service(MT_TIMER_SERVICE, &kTimerService);
}

const void* find_service(std::string_view id) {
  const auto found = tables().find(id);
  return found == tables().end() ? nullptr : found->second;
}

}  // namespace mortise::plugin
