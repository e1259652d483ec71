#include "http/observe/format.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/text.hpp"

namespace mortise::http {
namespace {

constexpr const char* kDefaultLine =
    "[%START_TIME%] \"%REQ(:METHOD)% %REQ(X-ENVOY-ORIGINAL-PATH?:PATH)% %PROTOCOL%\" "
    "%RESPONSE_CODE% %RESPONSE_FLAGS% %BYTES_RECEIVED% %BYTES_SENT% %DURATION% "
    "%RESP(X-ENVOY-UPSTREAM-SERVICE-TIME)% \"%REQ(X-FORWARDED-FOR)%\" \"%REQ(USER-AGENT)%\" "
    "\"%REQ(X-REQUEST-ID)%\" \"%REQ(:AUTHORITY)%\" \"%UPSTREAM_HOST%\"\n";

const RE2& operator_syntax() {
  static const RE2 syntax(R"(%([A-Z0-9_]+)(?:\(([^)]*)\))?(?::([0-9]+))?%)");
  return syntax;
}

/// Without the quotes. Bytes that are not UTF-8 are replaced.
std::string json_escaped(std::string_view text) {
  const std::string quoted =
      nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return quoted.substr(1, quoted.size() - 2);
}

std::string html_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("<>&\"'").find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += io::concat("&#", int{c}, ';');
    }
  }
  return escaped;
}

/// The operators of these extensions are always there, so naming one changes nothing.
void accept_formatter(const config::Node& formatter) {
  const config::Node typed = formatter["typed_config"];
  if (typed.type() != "envoy.extensions.formatter.req_without_query.v3.ReqWithoutQuery" &&
      typed.type() != "envoy.extensions.formatter.metadata.v3.Metadata") {
    formatter.fail("only the req_without_query and metadata formatters are supported");
  }
  formatter.accept();
}

}  // namespace

Format Format::line(const config::Node& format) {
  Format result;
  result.escape_ = Escape::controls;
  result.read(format);
  return result;
}

Format Format::body(const config::Node& format) {
  Format result;
  result.read(format);
  result.content_type_ =
      format["content_type"].string(result.is_json_ ? "application/json" : "text/plain");
  if (result.content_type_.find("json") != std::string::npos) result.escape_ = Escape::json;
  if (result.content_type_.find("ml") != std::string::npos)
    result.escape_ = Escape::html;  // HTML or XML.
  return result;
}

void Format::read(const config::Node& format) {
  config::Node source = format;
  omits_missing_ = false;
  if (format.message_type() == "envoy.config.core.v3.SubstitutionFormatString") {
    omits_missing_ = format["omit_empty_values"].boolean();
    format["json_format_options"].accept();  // Keys are always sorted, as in Envoy.
    for (const config::Node& formatter : format["formatters"].items()) accept_formatter(formatter);
    if (const config::Node text = format["text_format_source"])
      return add_text(config::read_data_source(text), text);
    source = format["json_format"] ? format["json_format"] : format["text_format"];
  }
  if (!source || !source.value()->is_container())
    return add_text(source.string(kDefaultLine), source);
  is_json_ = true;
  escape_ = Escape::json;
  add_json(source, "");
  pieces_.push_back({.literal = "\n", .drops_comma = true});
}

void Format::add_literal(std::string_view text) {
  if (pieces_.empty() || pieces_.back().value.append) pieces_.emplace_back();
  pieces_.back().literal += text;
}

void Format::add_text(const std::string& text, const config::Node& place) {
  add_literal("");
  for (re2::StringPiece rest = text; !rest.empty();) {
    std::string name;
    std::string argument;
    std::string longest;
    if (rest[0] != '%' || rest.starts_with("%%")) {
      const size_t size = rest[0] == '%' ? 1 : std::min(rest.find('%'), rest.size());
      const std::string_view literal(rest.data(), size);
      add_literal(is_json_ ? json_escaped(literal) : literal);
      rest.remove_prefix(rest[0] == '%' ? 2 : size);
    } else if (RE2::Consume(&rest, operator_syntax(), &name, &argument, &longest)) {
      add_literal("");
      pieces_.back().value = find_operator(name, argument, place);
      pieces_.back().longest = parse_number(longest).value_or(SIZE_MAX);
    } else {
      place.fail(io::concat("malformed operator at ", io::quote(std::string(rest)),
                            "; write %% for a percent sign"));
    }
  }
}

// Every value is followed by a comma, which what closes its list or object drops.
void Format::add_json(const config::Node& value, std::string key) {
  using Kind = config::Value::Kind;
  const Kind kind = value.value()->kind;
  if (value.value()->is_container()) {
    add_literal(key + (kind == Kind::list ? '[' : '{'));
    std::vector<config::Node> items = value.items();
    if (kind != Kind::list) std::ranges::sort(items, {}, &config::Node::key);
    for (const config::Node& item : items)
      add_json(item, kind == Kind::list ? "" : io::concat('"', json_escaped(item.key()), "\":"));
    pieces_.push_back({.literal = kind == Kind::list ? "]," : "},", .drops_comma = true});
  } else if (kind != Kind::string) {
    add_literal(io::concat(key, value.signature(), ','));
  } else if (RE2::FullMatch(value.string(), operator_syntax())) {
    pieces_.push_back({.literal = std::move(key), .is_whole_json_value = true});
    add_text(value.string(), value);
  } else {
    add_literal(key + '"');
    add_text(value.string(), value);
    add_literal("\",");
  }
}

void Format::escape(std::string& output, size_t start) const {
  const std::string_view value = std::string_view(output).substr(start);
  auto is_plain = [this](char c) {
    const auto byte = static_cast<unsigned char>(c);
    return byte >= ' ' && byte != 0x7f &&
           (escape_ == Escape::controls || (byte < 0x80 && c != '"' && c != '\\'));
  };
  if (escape_ == Escape::none || (escape_ != Escape::html && std::ranges::all_of(value, is_plain)))
    return;
  const std::string escaped = escape_ == Escape::json   ? json_escaped(value)
                              : escape_ == Escape::html ? html_escaped(value)
                                                        : io::printable(value);
  output.replace(start, std::string::npos, escaped);
}

void Format::append(const Piece& piece, const StreamInfo* info, std::string& output) const {
  const size_t start = output.size();
  if (info) piece.value.append(*info, output);
  if (output.size() - start > piece.longest) output.resize(start + piece.longest);
  const bool is_missing = output.size() == start;
  escape(output, start);

  if (!piece.is_whole_json_value) {
    if (is_missing && !omits_missing_) output += '-';
  } else if (is_missing && omits_missing_) {
    output.resize(start - piece.literal.size());
  } else if (is_missing || piece.value.is_number) {
    output += is_missing ? "null," : ",";
  } else {
    output.insert(start, 1, '"') += "\",";
  }
}

std::string_view Format::expand(const StreamInfo* info) const {
  if (pieces_.size() == 1 && !pieces_.front().value.append) return pieces_.front().literal;
  thread_local std::string output;
  output.clear();
  for (const Piece& piece : pieces_) {
    if (piece.drops_comma && output.ends_with(',')) output.pop_back();
    output += piece.literal;
    if (piece.value.append) append(piece, info, output);
  }
  return output;
}

}  // namespace mortise::http
