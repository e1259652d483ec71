// The services that act on the stream itself.
#include "http/services.hpp"
#include "http/stream.hpp"
#include "plugin/configuring.hpp"

namespace mortise::http {
namespace {

FilterSlot& slot(mt_filter* filter) { return FilterSlot::from(filter); }
Stream& stream(mt_filter* filter) { return *slot(filter).stream; }

mt_headers* headers(mt_filter* filter, mt_direction direction) {
  const StreamInfo& info = stream(filter).info();
  return direction == MT_REQUEST ? info.request : info.response;
}

void resume(mt_filter* filter, mt_direction direction) {
  stream(filter).pipeline(direction).resume(slot(filter));
  stream(filter).wake();
}

void reply(mt_filter* filter, const mt_reply* given) {
  const mt_reply reply = plugin::read_sized(given);
  stream(filter).reply({reply.status, view(reply.body), view(reply.details), reply.headers});
}

mt_str metadata(mt_filter* filter, mt_str space, mt_str key) {
  const std::string_view* value = stream(filter).info().metadata.find(view(space), view(key));
  return value ? str(*value) : mt_str{};
}

void set_metadata(mt_filter* filter, mt_str space, mt_str key, mt_str value) {
  stream(filter).info().metadata.set(slot(filter).memory(), view(space), view(key), view(value));
}

template <void* RouteLevel::ForFilter::* Setting>
void* route_setting(mt_filter* filter, mt_route_level level) {
  const RouteLevel::ForFilter* entry = stream(filter).route_entry(slot(filter), level);
  return entry ? entry->*Setting : nullptr;
}

}  // namespace

const mt_stream_service kStreamService{
    .size = sizeof(mt_stream_service),
    .headers = headers,
    .trailers = [](mt_filter* f, mt_direction way) { return stream(f).pipeline(way).trailers(); },
    .add_trailers = [](mt_filter* f,
                       mt_direction way) { return stream(f).pipeline(way).add_trailers(slot(f)); },
    .kept = [](mt_filter* f, mt_direction way) -> mt_buffer* {
      return &stream(f).pipeline(way).kept(slot(f));
    },
    .resume = resume,
    .reply = reply,
    .respond = [](mt_filter* f, const mt_part* part) { stream(f).respond(slot(f), *part); },
    .reset = [](mt_filter* f, mt_str details) { stream(f).reset(view(details)); },
    .pause_request = [](mt_filter* f, bool paused) { stream(f).pause_request(slot(f), paused); },
    .route_config = route_setting<&RouteLevel::ForFilter::config>,
    .info = [](mt_filter* f) { return &stream(f).summary(); },
    .metadata = metadata,
    .set_metadata = set_metadata,
    .restart = [](mt_filter* f, const mt_part* request) { return stream(f).restart(*request); },
    .mark_health_check = [](mt_filter* f) { stream(f).info().health_check = true; },
};

const mt_route_service kRouteService{
    .size = sizeof(mt_route_service),
    .route = [](mt_filter* f) { return stream(f).route(); },
    .rematch = [](mt_filter* f) { stream(f).match_route(); },
    .prepare_request = [](mt_filter* f,
                          bool tell_original) { stream(f).prepare_request(tell_original); },
    .fields = route_setting<&RouteLevel::ForFilter::fields>,
};

}  // namespace mortise::http
