#include "http/observe/stream_info.hpp"

namespace mortise::http {

const mt_stream_info& Subject::summary() {
  if (info_.summary) return *info_.summary;
  io::Arena& arena = *info_.arena;
  const net::ConnectionInfo& connection = *info_.connection;
  mt_stream_info& summary = *arena.make<mt_stream_info>(
      mt_stream_info{.size = sizeof(mt_stream_info),
                     .protocol = info_.protocol.value_or(MT_HTTP11),
                     .secure = connection.secure(),
                     .start_time_ms = info_.started_us / 1000,
                     .client_ip = str(info_.client_ip),
                     .peer_address = str(connection.direct_peer().text()),
                     .local_address = str(connection.local.text()),
                     .server_name = str(connection.server_name),
                     .client_address = str(connection.peer.text()),
                     .internal = info_.internal,
                     .restarts = info_.restarts});
  if (const X509* peer = connection.verified_peer()) {
    summary.peer_subject = str(arena.copy(net::subject_of(*peer)));
    std::vector<std::string> names = net::names_of(*peer, "URI");
    for (std::string& name : net::names_of(*peer, "DNS")) names.push_back(std::move(name));
    const std::span<mt_str> copies = arena.make_array<mt_str>(names.size());
    for (size_t i = 0; i < names.size(); ++i) copies[i] = str(arena.copy(names[i]));
    summary.peer_names = copies.data();
    summary.peer_name_count = copies.size();
  }
  return *(info_.summary = &summary);
}

}  // namespace mortise::http
