#include "http/format.hpp"

#include <array>
#include <map>

#include <Poco/Environment.h>
#include <re2/re2.h>
#include <mortise/headers.hpp>

#include "io/text.hpp"

namespace mortise::http {
namespace {

using Info = const StreamInfo&;
using Output = std::string&;

void append_port(const net::Address& address, Output output) {
  if (address.ip()) output += std::string_view(Digits(address.port()));
}

void append_client(Info info, Output output) {
  if (info.client_is_peer) {
    output += info.connection->peer.text();
  } else if (const auto ip = net::Ip::parse(info.client_ip)) {
    output += net::Address(*ip, 0).text();
  }
}

/// The operators that take no argument.
const std::map<std::string, void (*)(Info, Output)>& plain_operators() {
  static constexpr std::array kProtocols{"HTTP/1.0", "HTTP/1.1", "HTTP/2", "HTTP/3"};
  static const std::string hostname = Poco::Environment::nodeName();
  static const std::map<std::string, void (*)(Info, Output)> operators{
      {"DOWNSTREAM_DIRECT_REMOTE_ADDRESS",
       [](Info i, Output o) { o += i.connection->peer.text(); }},
      {"DOWNSTREAM_DIRECT_REMOTE_ADDRESS_WITHOUT_PORT",
       [](Info i, Output o) { o += i.connection->peer.ip_text(); }},
      {"DOWNSTREAM_DIRECT_REMOTE_PORT",
       [](Info i, Output o) { append_port(i.connection->peer, o); }},
      {"DOWNSTREAM_LOCAL_ADDRESS", [](Info i, Output o) { o += i.connection->local.text(); }},
      {"DOWNSTREAM_LOCAL_ADDRESS_WITHOUT_PORT",
       [](Info i, Output o) { o += i.connection->local.ip_text(); }},
      {"DOWNSTREAM_LOCAL_PORT", [](Info i, Output o) { append_port(i.connection->local, o); }},
      {"DOWNSTREAM_PEER_SUBJECT", [](Info i, Output o) { o += i.connection->peer_subject; }},
      {"DOWNSTREAM_REMOTE_ADDRESS", append_client},
      {"DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT", [](Info i, Output o) { o += i.client_ip; }},
      {"HOSTNAME", [](Info, Output o) { o += hostname; }},
      {"PROTOCOL", [](Info i, Output o) { o += kProtocols[i.protocol]; }},
      {"REQUESTED_SERVER_NAME", [](Info i, Output o) { o += i.connection->server_name; }},
      {"RESPONSE_CODE",
       [](Info i, Output o) { o += i.response ? Headers(i.response)[MT_TOKEN_STATUS] : "0"; }},
      {"RESPONSE_CODE_DETAILS", [](Info i, Output o) { o += i.details; }},
      {"ROUTE_NAME", [](Info i, Output o) { o += i.route_name; }},
  };
  return operators;
}

/// Appends a header's values, joined by commas. Returns whether there were any.
bool append_values(Headers headers, std::string_view name, Output output) {
  bool found = false;
  for (const mt_header& header : headers) {
    if (view(header.name) != name) continue;
    if (std::exchange(found, true)) output += ',';
    output += view(header.value);
  }
  return found;
}

/// `names` is "first" or "first?alternative".
auto header_operator(mt_headers* StreamInfo::* message, std::string_view names) {
  auto canonical = [](std::string_view name) {
    const std::string lower = io::to_lower(name);
    return lower == "host" ? ":authority" : lower;
  };
  const std::string first = canonical(take_until(names, '?'));
  return [message, first, alternative = canonical(names)](Info info, Output output) {
    if (info.*message == nullptr || append_values(info.*message, first, output)) return;
    append_values(info.*message, alternative, output);
  };
}

}  // namespace

Format::Operator Format::find_operator(const std::string& name, const std::string& argument,
                                       const config::Node& place) {
  if (const auto plain = plain_operators().find(name); plain != plain_operators().end()) {
    if (!argument.empty()) place.fail(io::concat('%', name, "% takes no argument"));
    return plain->second;
  }
  if (name == "REQ" || name == "REQUEST_HEADER")
    return header_operator(&StreamInfo::request, argument);
  if (name == "RESP" || name == "RESPONSE_HEADER") {
    return header_operator(&StreamInfo::response, argument);
  }
  if (name == "ENVIRONMENT") {
    return
        [value = Poco::Environment::get(argument, "-")](Info, Output output) { output += value; };
  }
  if (name == "DYNAMIC_METADATA") {
    std::string_view key = argument;
    const std::string space(take_until(key, ':'));
    return [space, key = std::string(key)](Info info, Output output) {
      if (const std::string_view* value = info.metadata.find(space, key)) output += *value;
    };
  }
  std::vector<std::string> known{"REQ", "RESP", "ENVIRONMENT", "DYNAMIC_METADATA"};
  for (const auto& [other, function] : plain_operators()) known.push_back(other);
  place.fail(io::concat("the operator ", io::quote(name), " is not supported",
                        io::suggestion(name, known)));
}

Format::Format(const config::Node& text) : pieces_(1) {
  static const RE2 kOperator(R"(%([A-Z0-9_]+)(?:\(([^)]*)\))?(?::([0-9]+))?%)");
  const std::string source = text.string();
  for (re2::StringPiece rest = source; !rest.empty();) {
    std::string name;
    std::string argument;
    std::string longest;
    if (rest[0] != '%' || rest.starts_with("%%")) {
      pieces_.back().literal += rest[0];
      rest.remove_prefix(rest[0] == '%' ? 2 : 1);
    } else if (RE2::Consume(&rest, kOperator, &name, &argument, &longest)) {
      pieces_.back().append = find_operator(name, argument, text);
      pieces_.back().longest = parse_number(longest).value_or(SIZE_MAX);
      pieces_.emplace_back();
    } else {
      text.fail(io::concat("malformed operator at ", io::quote(std::string(rest)),
                           "; write %% for a percent sign"));
    }
  }
}

std::string_view Format::expand(const StreamInfo& info) const {
  if (pieces_.size() == 1) return pieces_.front().literal;
  thread_local std::string output;
  output.clear();
  for (const Piece& piece : pieces_) {
    output += piece.literal;
    if (!piece.append) continue;
    const size_t start = output.size();
    piece.append(info, output);
    if (output.size() - start > piece.longest) output.resize(start + piece.longest);
  }
  return output;
}

}  // namespace mortise::http
