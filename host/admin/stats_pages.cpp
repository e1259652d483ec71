#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include <mortise/text.hpp>
#include <mortise/utf8.hpp>

#include "admin/pages.hpp"
#include "io/text.hpp"
#include "stats/prometheus.hpp"
#include "stats/texts.hpp"

namespace mortise::admin {
namespace {

using stats::Reading;

constexpr auto kPercentiles = std::to_array<double>({0, 25, 50, 75, 90, 95, 99, 99.5, 99.9, 100});

/// The least value that this share of the values do not exceed. None if there are no values.
std::optional<uint64_t> percentile(std::span<const mt_bin> bins, double percent) {
  uint64_t total = 0;
  for (const mt_bin& bin : bins) total += bin.count;
  uint64_t passed = 0;
  for (const mt_bin& bin : bins) {
    passed += bin.count;
    if (100 * static_cast<double>(passed) >= percent * static_cast<double>(total)) return bin.value;
  }
  return std::nullopt;
}

/// The stats that a query asks for.
class Selection {
 public:
  Selection(const stats::View& view, const Query& query)
      : filter(query.get("filter"), RE2::Quiet),
        view_(view),
        type_(query.get("type")),
        used_only_(query.has("usedonly")) {}

  bool has_valid_type() const {
    return type_.empty() || type_ == "All" || type_ == "Counters" || type_ == "Gauges" ||
           type_ == "Histograms";
  }

  void for_each(const stats::View::Visitor& visit) const {
    view_.for_each([&](std::string_view name, const Reading& stat) {
      if ((used_only_ && !stat.is_used()) || !wants(stat.kind)) return;
      if (matches(name)) visit(name, stat);
    });
  }

  std::map<std::string, std::string> texts() const {
    std::map<std::string, std::string> all = stats::texts();
    std::erase_if(all, [this](const auto& named) { return !wants_all() || !matches(named.first); });
    return all;
  }

  const RE2 filter;

 private:
  bool matches(std::string_view name) const {
    return filter.pattern().empty() || RE2::PartialMatch(name, filter);
  }
  bool wants_all() const { return type_.empty() || type_ == "All"; }
  bool wants(stats::Kind kind) const {
    if (wants_all()) return true;
    if (kind == stats::Kind::histogram) return type_ == "Histograms";
    return type_ == (kind == stats::Kind::gauge ? "Gauges" : "Counters");
  }

  const stats::View& view_;
  std::string type_;
  bool used_only_;
};

/// Stats in the order of their names.
struct Listing {
  struct Histogram {
    std::string name;
    std::vector<mt_bin> interval;
    std::vector<mt_bin> cumulative;
  };

  Listing(const stats::View& view, const Selection& selection) : texts(selection.texts()) {
    selection.for_each([&](std::string_view name, const Reading& stat) {
      if (stat.distribution) {
        histograms.push_back(
            {std::string(name), view.last_interval(stat), stat.distribution->bins});
      } else {
        numbers.emplace_back(name, stat.value);
      }
    });
    std::ranges::sort(numbers);
    std::ranges::sort(histograms, {}, &Histogram::name);
  }

  std::map<std::string, std::string> texts;
  std::vector<std::pair<std::string, uint64_t>> numbers;
  std::vector<Histogram> histograms;
};

std::string summary(const Listing::Histogram& histogram) {
  if (histogram.cumulative.empty()) return " No recorded values";
  auto text_of = [](std::optional<uint64_t> value) {
    return value ? std::to_string(*value) : "nan";
  };
  std::string text;
  for (const double percent : kPercentiles) {
    text += io::concat(" P", io::real_text(percent), '(',
                       text_of(percentile(histogram.interval, percent)), ',',
                       text_of(percentile(histogram.cumulative, percent)), ')');
  }
  return text;
}

Response as_text(const Listing& listing) {
  Response response;
  for (const auto& [name, text] : listing.texts)
    response.body += io::concat(name, ": \"", io::printable(text), "\"\n");
  for (const auto& [name, value] : listing.numbers) {
    response.body.append(name).append(": ").append(Digits(value)) += '\n';
  }
  for (const Listing::Histogram& histogram : listing.histograms) {
    response.body += io::concat(histogram.name, ':', summary(histogram), '\n');
  }
  return response;
}

/// Written piece by piece, since a tree of half a million stats would take far more memory.
Response as_json(const Listing& listing) {
  std::string out = R"({"stats":[)";
  auto open_item = [&out](std::string_view name) {
    out += out.back() == '[' ? R"({"name":")" : R"(,{"name":")";
    append_json_escaped(out, name);
  };
  auto text_of = [](std::optional<uint64_t> value) {
    return value ? std::to_string(*value) : "null";
  };
  for (const auto& [name, text] : listing.texts) {
    open_item(name);
    append_json_escaped(out.append(R"(","value":")"), text);
    out += "\"}";
  }
  for (const auto& [name, value] : listing.numbers) {
    open_item(name);
    out.append(R"(","value":)").append(Digits(value)) += '}';
  }
  if (!listing.histograms.empty()) {
    out += io::concat(out.back() == '[' ? "" : ",", R"({"histograms":{"supported_quantiles":)",
                      nlohmann::json(kPercentiles).dump(), R"(,"computed_quantiles":[)");
    for (const Listing::Histogram& histogram : listing.histograms) {
      open_item(histogram.name);
      out += R"(","values":[)";
      for (const double percent : kPercentiles) {
        out += io::concat(out.back() == '[' ? "" : ",", R"({"interval":)",
                          text_of(percentile(histogram.interval, percent)), R"(,"cumulative":)",
                          text_of(percentile(histogram.cumulative, percent)), '}');
      }
      out += "]}";
    }
    out += "]}}";
  }
  out += "]}\n";
  return {200, std::move(out), "application/json"};
}

Response as_prometheus(const stats::View& view, const Selection& selection) {
  stats::PrometheusText text(view);
  selection.for_each(std::bind_front(&stats::PrometheusText::add, &text));
  return {200, text.take()};
}

Response list_stats(const stats::View& view, const Query& query, std::string_view format) {
  const Selection selection(view, query);
  if (!selection.filter.ok()) {
    return {400, io::concat("filter is not a valid regex: ", selection.filter.error(), '\n')};
  }
  if (!selection.has_valid_type()) return {400, "type is All, Counters, Gauges or Histograms\n"};
  if (format == "prometheus") return as_prometheus(view, selection);
  if (format == "json") return as_json(Listing(view, selection));
  if (format.empty() || format == "text") return as_text(Listing(view, selection));
  return {400, "format is text, json or prometheus\n"};
}

}  // namespace

void add_stats_pages(Pages& pages, const stats::View& view) {
  pages.push_back(
      {"/stats", "all stats; ?filter=REGEX&usedonly&type=Counters&format=json", Page::Effect::reads,
       [&view](const Query& query) { return list_stats(view, query, query.get("format")); }});
  pages.push_back({"/stats/prometheus", "the same, for Prometheus", Page::Effect::reads,
                   [&view](const Query& query) { return list_stats(view, query, "prometheus"); }});
}

}  // namespace mortise::admin
