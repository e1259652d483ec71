#include "http/observe/operators.hpp"

#include <Poco/Environment.h>

#include <map>

#include "http/grpc.hpp"
#include "http/observe/time_format.hpp"
#include "http/query.hpp"
#include "io/text.hpp"

namespace mortise::http {
namespace {

using Info = const StreamInfo&;
using Output = std::string&;
using Number = std::optional<uint64_t>;
using Operators = std::map<std::string, Operator>;

template <typename Get>
Operator text(Get get) {
  return {[get = std::move(get)](Info info, Output output) { output += get(info); }};
}

template <typename Get>
Operator number(Get get) {
  return {[get](Info info, Output output) {
            if (const Number value = get(info)) output += std::string_view(Digits(*value));
          },
          true};
}

Number elapsed(uint64_t from_us, uint64_t to_us, uint64_t unit_us = 1000) {
  return from_us != 0 && to_us >= from_us ? Number((to_us - from_us) / unit_us) : std::nullopt;
}

std::string_view header(mt_headers* headers, std::string_view name) {
  return headers && !name.empty() ? Headers(headers)[name] : "";
}

/// Of the names and values alone.
uint64_t size_of(mt_headers* headers) {
  if (headers == nullptr) return 0;
  uint64_t size = 0;
  for (const mt_header& one : Headers(headers)) size += one.name.size + one.value.size;
  return size;
}

/// An address with and without its port, and the port alone. `get` may give null.
template <typename Get>
void add_address(Operators& all, const std::string& prefix, Get get) {
  all[prefix + "_ADDRESS"] =
      text([get](Info i) { return get(i) ? std::string_view(get(i)->text()) : ""; });
  all[prefix + "_ADDRESS_WITHOUT_PORT"] =
      text([get](Info i) { return get(i) ? get(i)->ip_text() : ""; });
  all[prefix + "_PORT"] = number(
      [get](Info i) { return get(i) && get(i)->ip() ? Number(get(i)->port()) : std::nullopt; });
}

/// `get` gives a connection, or null.
template <typename Get>
void add_tls(Operators& all, const std::string& side, Get get) {
  auto facts = [get](Info i) { return get(i) ? get(i)->tls.get() : nullptr; };
  all[side + "_TLS_VERSION"] = text([facts](Info i) { return facts(i) ? facts(i)->version : ""; });
  all[side + "_TLS_CIPHER"] = text([facts](Info i) { return facts(i) ? facts(i)->cipher : ""; });

  using Describe = std::string (*)(const X509&);
  const std::map<std::string, Describe> aspects{
      {"SUBJECT", net::subject_of},
      {"ISSUER", net::issuer_of},
      {"SERIAL", net::serial_of},
      {"FINGERPRINT_256", net::fingerprint_of},
      {"URI_SAN", [](const X509& one) { return io::join(net::names_of(one, "URI"), ","); }},
      {"DNS_SAN", [](const X509& one) { return io::join(net::names_of(one, "DNS"), ","); }},
      {"IP_SAN", [](const X509& one) { return io::join(net::names_of(one, "IP_ADDRESS"), ","); }},
      {"CERT", [](const X509& one) { return percent_encode(net::pem_of(one)); }}};
  for (const auto& [name, function] : aspects) {
    all[io::concat(side, "_PEER_", name)] = text([facts, describe = function](Info i) {
      return facts(i) && !facts(i)->peer.empty() ? describe(*facts(i)->peer.front()) : "";
    });
    all[io::concat(side, "_LOCAL_", name)] = text([facts, describe = function](Info i) {
      return facts(i) && facts(i)->own ? describe(*facts(i)->own) : "";
    });
  }
}

std::string client_address(Info info) {
  const std::optional<net::Ip> named =
      info.client_is_peer ? std::nullopt : net::Ip::parse(info.client_ip);
  return named ? net::Address(*named, 0).text() : info.connection->peer.text();
}

void add_downstream(Operators& all) {
  add_address(all, "DOWNSTREAM_DIRECT_REMOTE", [](Info i) { return &i.connection->direct_peer(); });
  add_address(all, "DOWNSTREAM_LOCAL", [](Info i) { return &i.connection->local; });
  add_tls(all, "DOWNSTREAM", [](Info i) { return i.connection.get(); });
  all["DOWNSTREAM_REMOTE_ADDRESS"] = text(client_address);
  all["DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT"] = text([](Info i) { return i.client_ip; });
  all["DOWNSTREAM_REMOTE_PORT"] =
      number([](Info i) { return i.client_is_peer ? i.connection->peer.port() : 0; });
  all["DOWNSTREAM_WIRE_BYTES_RECEIVED"] =
      number([](Info i) { return i.wire ? i.wire->bytes_received : i.body_received; });
  all["DOWNSTREAM_WIRE_BYTES_SENT"] =
      number([](Info i) { return i.wire ? i.wire->bytes_sent : i.body_sent; });
  all["CONNECTION_ID"] = number([](Info i) { return i.connection->id; });
  all["REQUESTED_SERVER_NAME"] =
      text([](Info i) { return std::string_view(i.connection->server_name); });
  all["BYTES_RECEIVED"] = number([](Info i) { return i.body_received; });
  all["BYTES_SENT"] = number([](Info i) { return i.body_sent; });
  all["REQUEST_HEADERS_BYTES"] = number([](Info i) { return size_of(i.request); });
  all["RESPONSE_HEADERS_BYTES"] = number([](Info i) { return size_of(i.response); });
  all["PROTOCOL"] = text([](Info i) { return i.protocol ? protocol_name(*i.protocol) : ""; });
  // A stream that gets as far as a log had a connection that worked, and is ended by its own
  // details.
  all["DOWNSTREAM_TRANSPORT_FAILURE_REASON"] = text([](Info) { return ""; });
  all["CONNECTION_TERMINATION_DETAILS"] = text([](Info i) { return i.protocol ? "" : i.details; });
}

void add_upstream(Operators& all) {
  auto endpoint = [](Info i) { return i.upstream.pool ? &i.upstream.pool->endpoint() : nullptr; };
  add_address(all, "UPSTREAM_REMOTE", [endpoint](Info i) {
    return i.upstream.connection ? &i.upstream.connection->peer
           : endpoint(i)         ? &endpoint(i)->address
                                 : nullptr;
  });
  add_address(all, "UPSTREAM_LOCAL", [](Info i) {
    return i.upstream.connection ? &i.upstream.connection->local : nullptr;
  });
  add_tls(all, "UPSTREAM", [](Info i) { return i.upstream.connection.get(); });
  all["UPSTREAM_HOST"] = all["UPSTREAM_REMOTE_ADDRESS"];
  all["UPSTREAM_HOST_NAME"] = text([endpoint](Info i) -> std::string_view {
    if (!endpoint(i)) return "";
    return endpoint(i)->hostname.empty() ? endpoint(i)->address.text() : endpoint(i)->hostname;
  });
  all["UPSTREAM_CLUSTER"] = all["UPSTREAM_CLUSTER_RAW"] =
      text([](Info i) { return i.upstream.cluster; });
  all["UPSTREAM_CONNECTION_ID"] = number([](Info i) {
    return i.upstream.connection ? Number(i.upstream.connection->id) : std::nullopt;
  });
  all["UPSTREAM_PROTOCOL"] = text([](Info i) {
    return i.upstream.connection && i.protocol ? protocol_name(i.upstream.protocol) : "";
  });
  all["UPSTREAM_REQUEST_ATTEMPT_COUNT"] = number([](Info i) { return i.upstream.attempts; });
  all["UPSTREAM_TRANSPORT_FAILURE_REASON"] =
      text([](Info i) { return i.upstream.transport_failure; });
  all["UPSTREAM_WIRE_BYTES_RECEIVED"] = number([](Info i) { return i.upstream.bytes_received; });
  all["UPSTREAM_WIRE_BYTES_SENT"] = number([](Info i) { return i.upstream.bytes_sent; });
}

void add_outcome(Operators& all) {
  static constexpr std::array kLogTypes{"DownstreamEnd", "DownstreamStart", "DownstreamPeriodic",
                                        "DownstreamTunnelSuccessfullyEstablished", "UpstreamEnd"};
  all["ACCESS_LOG_TYPE"] = text([](Info i) {
    if (i.protocol) return kLogTypes[static_cast<size_t>(i.log_type)];
    return i.log_type == LogType::end ? "TcpConnectionEnd" : "TcpPeriodic";
  });
  all["DURATION"] = number([](Info i) { return i.duration_us() / 1000; });
  all["REQUEST_DURATION"] =
      number([](Info i) { return elapsed(i.started_us, i.request_ended_us); });
  all["REQUEST_TX_DURATION"] =
      number([](Info i) { return elapsed(i.started_us, i.upstream.sent_us); });
  all["RESPONSE_DURATION"] =
      number([](Info i) { return elapsed(i.started_us, i.upstream.response_began_us); });
  all["RESPONSE_TX_DURATION"] =
      number([](Info i) { return elapsed(i.upstream.response_began_us, i.ended_us); });
  all["RESPONSE_CODE"] = number([](Info i) { return i.status; });
  all["RESPONSE_CODE_DETAILS"] = text([](Info i) { return i.details; });
  all["RESPONSE_FLAGS"] = {[](Info i, Output o) { append_flags(i.flags, kShortFlagNames, o); }};
  all["RESPONSE_FLAGS_LONG"] = {[](Info i, Output o) { append_flags(i.flags, kLongFlagNames, o); }};
  all["GRPC_STATUS_NUMBER"] =
      number([](Info i) { return is_grpc(i.request) ? Number(grpc_status_of(i)) : std::nullopt; });
  all["LOCAL_REPLY_BODY"] = text([](Info i) { return i.local_reply_body; });
  all["ROUTE_NAME"] = text([](Info i) { return i.route_name; });
  all["VIRTUAL_CLUSTER_NAME"] = text([](Info i) { return i.virtual_cluster; });
  all["STREAM_ID"] = text([](Info i) { return header(i.request, "x-request-id"); });
  all["TRACE_ID"] = text([](Info i) { return i.span ? view(i.span->trace_id) : ""; });
  all["HOSTNAME"] =
      text([name = Poco::Environment::nodeName()](Info) -> const std::string& { return name; });
}

const Operators& plain_operators() {
  static const Operators operators = [] {
    Operators all;
    add_downstream(all);
    add_upstream(all);
    add_outcome(all);
    return all;
  }();
  return operators;
}

// The operators that take an argument.

/// `names` is "first" or "first?alternative".
template <mt_headers* StreamInfo::* Message, bool KeepsQuery = true>
Operator header_operator(std::string_view names, const config::Node& /*place*/) {
  auto canonical = [](std::string_view name) {
    const std::string lower = io::to_lower(name);
    return lower == "host" ? ":authority" : lower;
  };
  const std::string first = canonical(take_until(names, '?'));
  return text([first, alternative = canonical(names)](Info info) {
    std::string_view value = header(info.*Message, first);
    if (value.empty()) value = header(info.*Message, alternative);
    return KeepsQuery ? value : take_until(value, '?');
  });
}

Operator path_operator(std::string_view argument, const config::Node& /*place*/) {
  const bool has_query = take_until(argument, ':') != "NQ";
  return text([has_query, source = std::string(argument)](Info info) {
    std::string_view path = source == "PATH" ? "" : header(info.request, "x-envoy-original-path");
    if (path.empty() && source != "ORIG") path = header(info.request, ":path");
    return has_query ? path : take_until(path, '?');
  });
}

Operator query_operator(std::string_view name, const config::Node& /*place*/) {
  return text([name = std::string(name)](Info info) {
    return percent_decode(
        find_parameter(query_of(header(info.request, ":path")), name).value_or(""));
  });
}

Operator dynamic_metadata_operator(std::string_view key, const config::Node& /*place*/) {
  const std::string space(take_until(key, ':'));
  return text([space, key = std::string(key)](Info info) {
    const std::string_view* value = info.metadata.find(space, key);
    return value ? *value : "";
  });
}

Operator metadata_operator(std::string_view path, const config::Node& place) {
  const std::string_view kind = take_until(path, ':');
  if (kind == "DYNAMIC") return dynamic_metadata_operator(path, place);
  if (kind != "ROUTE") place.fail("%METADATA% supports DYNAMIC and ROUTE");
  const std::string space(take_until(path, ':'));
  return text([space, path = std::string(path)](Info info) {
    const mt_metadata_field* field =
        config::Metadata::fields(info.route_metadata, space).find(path);
    return field ? view(field->text) : "";
  });
}

Operator grpc_status_operator(std::string_view style, const config::Node& /*place*/) {
  if (style == "NUMBER") return plain_operators().at("GRPC_STATUS_NUMBER");
  return text([snake = style == "SNAKE_STRING"](Info info) {
    return is_grpc(info.request) ? grpc_status_name(grpc_status_of(info), snake) : "";
  });
}

uint64_t (*moment_named(std::string_view name, const config::Node& place))(Info) {
  if (name == "DS_RX_BEG") return [](Info i) { return i.started_us; };
  if (name == "DS_RX_END") return [](Info i) { return i.request_ended_us; };
  if (name == "US_TX_BEG") return [](Info i) { return i.upstream.started_us; };
  if (name == "US_TX_END") return [](Info i) { return i.upstream.sent_us; };
  if (name == "US_RX_BEG") return [](Info i) { return i.upstream.response_began_us; };
  if (name == "US_RX_END") return [](Info i) { return i.upstream.response_ended_us; };
  if (name == "DS_TX_BEG") return [](Info i) { return i.response_began_us; };
  if (name == "DS_TX_END") return [](Info i) { return i.ended_us; };
  place.fail(io::concat("%COMMON_DURATION% does not know the moment ", io::quote(name)));
}

Operator duration_operator(std::string_view argument, const config::Node& place) {
  const auto from = moment_named(take_until(argument, ':'), place);
  const auto to = moment_named(take_until(argument, ':'), place);
  const uint64_t unit = argument == "us" || argument == "ns" ? 1 : 1000;
  return number([from, to, unit, scale = argument == "ns" ? 1000 : 1](Info info) {
    const Number taken = elapsed(from(info), to(info), unit);
    return taken ? Number(*taken * scale) : taken;
  });
}

Operator start_time_operator(std::string_view pattern, const config::Node& /*place*/) {
  return {[format = TimeFormat(pattern)](Info info, Output output) {
    format.append(io::Loop::wall_time_us(info.started_us), output);
  }};
}

Operator environment_operator(std::string_view name, const config::Node& /*place*/) {
  return text([value = Poco::Environment::get(std::string(name), "-")](Info) -> const std::string& {
    return value;
  });
}

}  // namespace

Operator find_operator(const std::string& name, const std::string& argument,
                       const config::Node& place) {
  static const std::map<std::string, Operator (*)(std::string_view, const config::Node&)>
      with_argument{{"COMMON_DURATION", duration_operator},
                    {"DYNAMIC_METADATA", dynamic_metadata_operator},
                    {"ENVIRONMENT", environment_operator},
                    {"GRPC_STATUS", grpc_status_operator},
                    {"METADATA", metadata_operator},
                    {"PATH", path_operator},
                    {"QUERY_PARAM", query_operator},
                    {"REQ", header_operator<&StreamInfo::request>},
                    {"REQUEST_HEADER", header_operator<&StreamInfo::request>},
                    {"REQ_WITHOUT_QUERY", header_operator<&StreamInfo::request, false>},
                    {"RESP", header_operator<&StreamInfo::response>},
                    {"RESPONSE_HEADER", header_operator<&StreamInfo::response>},
                    {"RESPONSE_TRAILER", header_operator<&StreamInfo::response_trailers>},
                    {"START_TIME", start_time_operator},
                    {"TRAILER", header_operator<&StreamInfo::response_trailers>}};
  if (const auto found = with_argument.find(name); found != with_argument.end())
    return found->second(argument, place);
  if (const auto found = plain_operators().find(name); found != plain_operators().end()) {
    if (!argument.empty()) place.fail(io::concat('%', name, "% takes no argument"));
    return found->second;
  }
  std::vector<std::string> known;
  known.reserve(with_argument.size() + plain_operators().size());
  for (const auto& entry : with_argument) known.push_back(entry.first);
  for (const auto& entry : plain_operators()) known.push_back(entry.first);
  place.fail(io::concat("the operator ", io::quote(name), " is not supported",
                        io::suggestion(name, known)));
}

void append_flags(uint64_t flags, std::span<const std::string_view> names, std::string& output) {
  const size_t start = output.size();
  for (size_t i = 0; i < names.size() && flags >> i != 0; ++i) {
    if ((flags >> i & 1) != 0) output.append(output.size() == start ? "" : ",").append(names[i]);
  }
  if (output.size() == start) output += '-';
}

std::string_view protocol_name(mt_protocol protocol) {
  static constexpr std::array<std::string_view, 4> kNames{"HTTP/1.0", "HTTP/1.1", "HTTP/2",
                                                          "HTTP/3"};
  return kNames[protocol];
}

}  // namespace mortise::http
