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

const mt_stream_info* info(mt_filter* filter) {
  StreamInfo& info = stream(filter).info();
  if (info.summary == nullptr) {
    const net::ConnectionInfo& connection = *info.connection;
    info.summary = stream(filter).arena().make<mt_stream_info>(
        mt_stream_info{.size = sizeof(mt_stream_info),
                       .protocol = info.protocol,
                       .secure = connection.secure,
                       .start_time_ms = info.start_time_ms,
                       .client_ip = str(info.client_ip),
                       .peer_address = str(connection.peer.text()),
                       .local_address = str(connection.local.text()),
                       .server_name = str(connection.server_name),
                       .peer_subject = str(connection.peer_subject)});
  }
  return info.summary;
}

mt_str metadata(mt_filter* filter, mt_str space, mt_str key) {
  const std::string_view* value = stream(filter).info().metadata.find(view(space), view(key));
  return value ? str(*value) : mt_str{};
}

void set_metadata(mt_filter* filter, mt_str space, mt_str key, mt_str value) {
  stream(filter).info().metadata.set(stream(filter).arena(), view(space), view(key), view(value));
}

const mt_route* route(mt_filter* filter) {
  const Route* route = stream(filter).route();
  return route ? &route->view() : nullptr;
}

const mt_header_edits* compile_edits(const mt_config* mutations) {
  if (mutations == nullptr) return nullptr;
  return plugin::Configuring::attempt<const mt_header_edits*>(nullptr, [&](auto& call) {
    call.attachments.push_back(std::make_shared<HeaderEdits>(plugin::node_of(mutations)));
    return static_cast<const mt_header_edits*>(call.attachments.back().get());
  });
}

void apply_edits(const mt_header_edits* edits, mt_filter* filter, mt_headers* headers) {
  if (edits && headers)
    reinterpret_cast<const HeaderEdits*>(edits)->apply(headers, stream(filter).info());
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
    .route_config = [](mt_filter* f,
                       mt_route_level level) { return stream(f).route_config(slot(f), level); },
    .info = info,
    .metadata = metadata,
    .set_metadata = set_metadata,
};

const mt_route_service kRouteService{
    .size = sizeof(mt_route_service),
    .route = route,
    .rematch = [](mt_filter* f) { stream(f).match_route(); },
    .prepare_request = [](mt_filter* f) { stream(f).prepare_request(); },
};

const mt_header_edit_service kHeaderEditService{
    .size = sizeof(mt_header_edit_service),
    .compile = compile_edits,
    .apply = apply_edits,
};

}  // namespace mortise::http
