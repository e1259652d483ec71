// envoy.filters.listener.tls_inspector: tells filter chains what a TLS client is asking for.
#include <algorithm>

#include <mortise/plugin.hpp>

#include "client_hello.hpp"

namespace tls_inspector {
namespace {

void record(const ClientHello& hello, mt_connection_facts& facts) {
  auto copy = [&](std::string_view text) { return mt_arena_copy(facts.arena, mortise::str(text)); };
  facts.transport_protocol = copy("tls");

  std::string server_name(hello.server_name);
  std::ranges::transform(server_name, server_name.begin(), mt_lower);
  facts.server_name = copy(server_name);

  const size_t count = hello.application_protocols.size();
  auto* protocols = static_cast<mt_str*>(mt_arena_alloc(facts.arena, count * sizeof(mt_str)));
  std::ranges::transform(hello.application_protocols, protocols, copy);
  facts.application_protocols = protocols;
  facts.application_protocol_count = count;
}

mt_inspection inspect(void* /*config*/, mt_str bytes, mt_connection_facts* facts) noexcept {
  std::string body;
  const Progress progress = gather_client_hello(mortise::view(bytes), body);
  if (progress == Progress::incomplete) return MT_INSPECT_MORE;
  if (progress == Progress::complete) {
    if (const auto hello = parse_client_hello(body)) record(*hello, *facts);
  }
  return MT_INSPECT_DONE;
}

constexpr mt_listener_filter kFilter{.size = sizeof(mt_listener_filter), .inspect = inspect};

constexpr const char* kName = "envoy.filters.listener.tls_inspector";
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector";

}  // namespace
}  // namespace tls_inspector

MORTISE_PLUGIN(.name = "tls_inspector", .version = MORTISE_VERSION,
               .factories = {mortise::factory<mortise::NoSettings>(MT_LISTENER_FILTER,
                                                                   tls_inspector::kName,
                                                                   tls_inspector::kType,
                                                                   &tls_inspector::kFilter)})
