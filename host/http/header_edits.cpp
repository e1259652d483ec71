#include "http/header_edits.hpp"

#include <algorithm>
#include <array>

#include "io/text.hpp"

namespace mortise::http {
namespace {

std::string read_name(const config::Node& node) {
  std::string name = io::to_lower(node.string());
  if (!mt_header_name_valid(str(name))) node.fail(io::quote(name) + " is not a valid header name");
  if (name.starts_with(':') || name == "host") {
    node.fail("pseudo-headers and host cannot be changed here; use the route's rewrites");
  }
  return name;
}

// The headers that Envoy keeps on one line, which it calls inline.
constexpr auto kOneLineAnywhere = std::to_array<std::string_view>(
    {"cache-control", "content-encoding", "content-type", "via", "x-request-id"});
constexpr auto kOneLineInRequests = std::to_array<std::string_view>(
    {"accept", "accept-encoding", "authorization", "grpc-timeout", "origin", "referer",
     "user-agent", "x-client-trace-id", "x-forwarded-client-cert", "x-forwarded-for",
     "x-forwarded-host", "x-forwarded-port", "x-forwarded-proto"});
constexpr auto kOneLineInResponses = std::to_array<std::string_view>(
    {"access-control-allow-credentials", "access-control-allow-headers",
     "access-control-allow-methods", "access-control-allow-origin", "access-control-expose-headers",
     "access-control-max-age", "date", "etag", "location", "server", "vary"});

bool stays_on_one_line(Headers headers, std::string_view name) {
  auto is_in = [name](const auto& names) { return std::ranges::count(names, name) != 0; };
  return is_in(kOneLineAnywhere) ||
         (headers.get(MT_TOKEN_STATUS) ? is_in(kOneLineInResponses) : is_in(kOneLineInRequests));
}

void append(Headers headers, std::string_view name, std::string_view value) {
  if (!headers.get(name) || !stays_on_one_line(headers, name)) {
    headers.add(name, value);
    return;
  }
  thread_local std::string list;
  list.clear();
  auto extend = [&](std::string_view item) {
    if (!item.empty()) list.append(list.empty() ? "" : ",").append(item);
  };
  for (const mt_header& header : headers) {
    if (view(header.name) == name) extend(view(header.value));
  }
  extend(value);
  headers.set(name, list);
}

}  // namespace

HeaderEdits::HeaderEdits(const config::Node& removals, const config::Node& additions) {
  for (const config::Node& name : removals.items()) add_removal(name);
  for (const config::Node& option : additions.items()) add_addition(option);
}

HeaderEdits::HeaderEdits(const config::Node& mutations) {
  for (const config::Node& mutation : mutations.items()) {
    if (const config::Node name = mutation["remove"]) add_removal(name);
    if (const config::Node option = mutation["append"]) add_addition(option);
    if (const config::Node names = mutation["remove_on_match"]["key_matcher"]) {
      edits_.push_back({.action = Action::remove_matching, .names = config::StringMatcher(names)});
    }
  }
}

void HeaderEdits::add_removal(const config::Node& name) {
  edits_.push_back({.action = Action::remove, .name = read_name(name)});
}

void HeaderEdits::add_addition(const config::Node& option) {
  const config::Node chosen = option["append_action"];
  auto action = static_cast<Action>(chosen.integer());
  if (const config::Node append = option["append"]) {
    if (chosen) append.fail("cannot be set together with append_action");
    action = append.boolean() ? Action::append : Action::overwrite_or_add;
  }
  edits_.push_back({.action = action,
                    .name = read_name(option["header"]["key"]),
                    .value = Format(option["header"]["value"]),
                    .keep_empty = option["keep_empty_value"].boolean()});
}

void HeaderEdits::apply(const Edit& edit, Headers headers, const StreamInfo* info) {
  if (edit.names) {
    const mt_header* kept_end =
        std::remove_if(headers.begin(), headers.end(), [&](const auto& header) {
          return !mt_token_is_pseudo(header.token) && edit.names->matches(view(header.name));
        });
    headers.raw()->count = kept_end - headers.begin();
    return;
  }
  if (!edit.value) return headers.remove(edit.name);

  if (edit.action == Action::add_if_absent && headers.get(edit.name)) return;
  if (edit.action == Action::overwrite_if_present && !headers.get(edit.name)) return;
  const std::string_view value = edit.value->expand(info);
  // An overwrite still takes effect when its value is dropped, or the client's would stand in for
  // it.
  if (edit.action == Action::overwrite_or_add || edit.action == Action::overwrite_if_present) {
    headers.remove(edit.name);
  }
  if (!value.empty() || edit.keep_empty) append(headers, edit.name, value);
}

}  // namespace mortise::http
