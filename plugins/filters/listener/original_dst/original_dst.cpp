// envoy.filters.listener.original_dst: restores the address that a redirected client asked for.
#include <mortise/plugin.hpp>

namespace {

mt_inspection inspect(void* /*config*/, mt_str /*bytes*/, mt_connection_facts* facts) noexcept {
  facts->destination = facts->original_destination;
  return MT_INSPECT_DONE;
}

constexpr mt_listener_filter kFilter{
    .size = sizeof(mt_listener_filter), .wants_original_destination = true, .inspect = inspect};

constexpr const char* kName = "envoy.filters.listener.original_dst";
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.filters.listener.original_dst.v3.OriginalDst";

}  // namespace

MORTISE_PLUGIN(.name = "original_dst_listener", .version = MORTISE_VERSION,
               .factories = {mortise::factory<mortise::NoSettings>(MT_LISTENER_FILTER, kName, kType,
                                                                   &kFilter)})
