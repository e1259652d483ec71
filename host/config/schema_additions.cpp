#include "config/schema_additions.hpp"

#include <algorithm>

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/text_format.h>

namespace mortise::config {
namespace {

namespace pb = google::protobuf;

constexpr const char* kCookieMatcher = R"(
    name: "CookieMatcher"
    field { name: "name" number: 1 type: TYPE_STRING }
    field { name: "string_match" number: 2 type_name: ".envoy.type.matcher.v3.StringMatcher" }
    field { name: "invert_match" number: 3 type: TYPE_BOOL })";
constexpr const char* kCookies =
    R"(name: "cookies" number: 17 label: LABEL_REPEATED type_name: "CookieMatcher")";

}  // namespace

void amend_schema(pb::DescriptorDatabase& published, pb::SimpleDescriptorDatabase& amended) {
  pb::FileDescriptorProto file;
  published.FindFileContainingSymbol("envoy.config.route.v3.RouteMatch", &file);
  auto& messages = *file.mutable_message_type();
  auto named = [&](std::string_view name) {
    return std::find_if(messages.begin(), messages.end(),
                        [&](const auto& message) { return message.name() == name; });
  };
  if (named("CookieMatcher") != messages.end()) return;  // A build may supply a newer schema.
  pb::TextFormat::ParseFromString(kCookies, named("RouteMatch")->add_field());
  pb::TextFormat::ParseFromString(kCookieMatcher, file.add_message_type());
  amended.Add(file);
}

}  // namespace mortise::config
