#include "settings.hpp"

namespace http1 {
namespace {

using mortise::Config;
using mortise::services;
using mortise::str;

constexpr std::string_view kPreserveCase =
    "envoy.extensions.http.header_formatters.preserve_case.v3.PreserveCaseFormatterConfig";

}  // namespace

Settings::Settings(const mortise::Setup& setup)
    : enable_trailers(setup.config["enable_trailers"].boolean()),
      accept_http_10(setup.config["accept_http_10"].boolean()),
      allow_absolute_url(setup.config["allow_absolute_url"].boolean(true)),
      allow_chunked_length(setup.config["allow_chunked_length"].boolean()),
      send_fully_qualified_url(setup.config["send_fully_qualified_url"].boolean()) {
  const Config options = setup.config;
  const Config host = options["default_host_for_http_10"];
  default_host = host.string();
  if (!default_host.empty() && !mortise::kAuthorityCharacters.spells(default_host)) {
    host.reject("must be a host name or address, with an optional port");
  }
  if (const Config lenient = options["override_stream_error_on_invalid_http_message"]) {
    reset_on_invalid = lenient.boolean();
  }
  for (const Config& matcher : options["ignore_http_11_upgrade"].items()) {
    ignored_upgrades_.push_back(services.matcher->compile_string(matcher.raw()));
  }
  read_key_format(options["header_key_format"]);

  options["use_balsa_parser"].ignore();      // It chooses among Envoy's parsers.
  options["allow_custom_methods"].ignore();  // Any token is a method here.
}

void Settings::read_key_format(Config format) {
  proper_case = static_cast<bool>(format["proper_case_words"]);
  const Config formatter = format["stateful_formatter"];
  if (!formatter) return;

  formatter["name"].ignore();
  const Config typed = formatter["typed_config"];
  if (typed.type() != kPreserveCase) formatter.reject("only preserve_case is supported");
  keep_spelling = true;
  keep_reason_phrase = typed["forward_reason_phrase"].boolean();
  proper_case = typed["formatter_type_on_envoy_headers"].string() == "PROPER_CASE";
}

bool Settings::ignores_upgrade(std::string_view protocol) const {
  return mt_equal_lower(str(protocol), str("h2c")) ||
         std::ranges::any_of(ignored_upgrades_, [&](const mt_string_matcher* matcher) {
           return services.matcher->string_matches(matcher, str(protocol));
         });
}

}  // namespace http1
