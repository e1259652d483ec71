// The services that compile parts of a plugin's config, and then apply them.

#include "http/header_edits.hpp"
#include "http/routing/matchers.hpp"
#include "http/services.hpp"
#include "plugin/configuring.hpp"

namespace mortise::http {
namespace {

using plugin::attach;
using plugin::Configuring;
using plugin::node_of;

StreamInfo* record_of(mt_owner* owner) {
  Subject* subject = Subject::of(owner);
  return subject ? &subject->info() : nullptr;
}

const mt_header_edits* compile_lists(const mt_config* removals, const mt_config* additions) {
  return attach<mt_header_edits>([&](Configuring&) {
    return std::make_shared<HeaderEdits>(node_of(removals), node_of(additions));
  });
}

void apply_edits(const mt_header_edits* edits, mt_owner* owner, mt_headers* headers) {
  if (edits && headers)
    reinterpret_cast<const HeaderEdits*>(edits)->apply(headers, record_of(owner));
}

const mt_string_matcher* compile_string(const mt_config* handle) {
  const config::Node node = node_of(handle);
  if (!node) return nullptr;
  return attach<mt_string_matcher>([&](Configuring&) {
    const bool is_regex = node.message_type().ends_with(".RegexMatcher");
    return std::make_shared<config::StringMatcher>(
        is_regex ? config::StringMatcher(config::Regex(node)) : config::StringMatcher(node));
  });
}

bool string_matches(const mt_string_matcher* matcher, mt_str text) {
  return matcher && reinterpret_cast<const config::StringMatcher*>(matcher)->matches(view(text));
}

bool header_matches(const mt_header_matcher* matcher, const mt_headers* headers) {
  return matcher &&
         reinterpret_cast<const HeaderMatcher*>(matcher)->matches(const_cast<mt_headers*>(headers));
}

void set_details(mt_record* record, mt_str details) {
  if (record)
    StreamInfo::from(record).details = StreamInfo::from(record).arena->copy(view(details));
}

const mt_format* compile_line(const mt_config* node) {
  return attach<mt_format>(
      [&](Configuring&) { return std::make_shared<Format>(Format::line(node_of(node))); });
}

const mt_format* compile_text(mt_str text, const mt_config* place) {
  return attach<mt_format>([&](Configuring& call) {
    return std::make_shared<Format>(std::string(view(text)), call.blame(place));
  });
}

mt_str expand(const mt_format* format, const mt_record* record) {
  return format ? str(reinterpret_cast<const Format*>(format)->expand(
                      reinterpret_cast<const StreamInfo*>(record)))
                : mt_str{};
}

}  // namespace

const mt_header_edit_service kHeaderEditService{
    .size = sizeof(mt_header_edit_service),
    .compile = plugin::compile<HeaderEdits, mt_header_edits>,
    .apply = apply_edits,
    .compile_lists = compile_lists};

const mt_matcher_service kMatcherService{
    .size = sizeof(mt_matcher_service),
    .compile_string = compile_string,
    .string_matches = string_matches,
    .compile_header = plugin::compile<HeaderMatcher, mt_header_matcher>,
    .header_matches = header_matches};

const mt_record_service kRecordService{
    .size = sizeof(mt_record_service),
    .of = [](mt_owner* owner) { return reinterpret_cast<mt_record*>(record_of(owner)); },
    .add_flag =
        [](mt_record* record, mt_flag flag) {
          if (record) StreamInfo::from(record).add_flag(flag);
        },
    .set_details = set_details,
    .compile_line = compile_line,
    .compile_text = compile_text,
    .expand = expand};

}  // namespace mortise::http
