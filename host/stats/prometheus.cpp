#include "stats/prometheus.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <mortise/text.hpp>
#include <mortise/utf8.hpp>

#include "io/text.hpp"

namespace mortise::stats {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

char name_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ? c : '_';
}

void append_label(std::string& out, const Tag& tag) {
  if (is_digit(tag.name.front())) out += '_';
  std::ranges::transform(tag.name, std::back_inserter(out), name_character);
  out += "=\"";
  std::string_view rest = tag.value;
  for (size_t at = 0; (at = rest.find_first_of("\"\\\n")) != std::string_view::npos;) {
    append_utf8(out, rest.substr(0, at));
    out += {'\\', rest[at] == '\n' ? 'n' : rest[at]};
    rest.remove_prefix(at + 1);
  }
  append_utf8(out, rest);
  out += '"';
}

std::string_view type_name(Kind kind) {
  if (kind == Kind::histogram) return "histogram";
  return kind == Kind::gauge ? "gauge" : "counter";
}

/// With no exponent, since queries match a bound by its spelling.
std::string bound_text(double bound) {
  std::array<char, 400> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), bound, std::chars_format::fixed).ptr};
}

}  // namespace

void PrometheusText::add(std::string_view name, const Reading& stat) {
  name_sample(name);
  std::string& out = families_[family_];
  if (out.empty()) out = io::concat("# TYPE ", family_, ' ', type_name(stat.kind), '\n');
  if (stat.distribution) {
    add_histogram(out, view_.buckets(name), *stat.distribution);
  } else {
    add_sample(out, "", stat.value);
  }
}

std::string PrometheusText::take() {
  size_t size = 0;
  for (const auto& [family, lines] : families_) size += lines.size();
  std::string text;
  text.reserve(size);
  while (!families_.empty()) text += families_.extract(families_.begin()).mapped();
  return text;
}

void PrometheusText::name_sample(std::string_view name) {
  view_.tags().extract(name, family_, tags_);
  std::ranges::transform(family_, family_.begin(), name_character);
  family_.insert(0, "envoy_");
  labels_.clear();
  for (const Tag& tag : tags_) {
    if (!labels_.empty()) labels_ += ',';
    append_label(labels_, tag);
  }
}

void PrometheusText::add_histogram(std::string& out, std::span<const double> bounds,
                                   const Distribution& values) {
  const std::string start = io::concat(family_, "_bucket{", labels_, labels_.empty() ? "" : ",");
  uint64_t count = 0;
  auto add_bucket = [&](std::string_view bound) {
    out.append(start).append("le=\"").append(bound).append("\"} ").append(Digits(count)) += '\n';
  };
  auto bin = values.bins.begin();
  for (const double bound : bounds) {
    for (; bin != values.bins.end() && static_cast<double>(bin->value) <= bound; ++bin) {
      count += bin->count;
    }
    std::string& text = bound_texts_[bound];
    if (text.empty()) text = bound_text(bound);
    add_bucket(text);
  }
  for (; bin != values.bins.end(); ++bin) count += bin->count;
  add_bucket("+Inf");
  add_sample(out, "_sum", values.sum);
  add_sample(out, "_count", count);
}

void PrometheusText::add_sample(std::string& out, std::string_view suffix, uint64_t value) const {
  out.append(family_).append(suffix).append("{").append(labels_).append("} ");
  out.append(Digits(value)) += '\n';
}

}  // namespace mortise::stats
