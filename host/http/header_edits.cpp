#include "http/header_edits.hpp"

#include <algorithm>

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
  if (!value.empty() || edit.keep_empty) headers.add(edit.name, value);
}

}  // namespace mortise::http
