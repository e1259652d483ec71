#pragma once

#include <map>
#include <string>

#include "stats/view.hpp"

namespace mortise::stats {

/// Gathers stats into Prometheus's text format, in which a family's samples stand together.
class PrometheusText {
 public:
  explicit PrometheusText(const View& view) : view_(view) {}

  void add(std::string_view name, const Reading& stat);
  std::string take();

 private:
  void name_sample(std::string_view name);
  void add_histogram(std::string& out, std::span<const double> bounds, const Distribution& values);
  void add_sample(std::string& out, std::string_view suffix, uint64_t value) const;

  const View& view_;
  std::map<std::string, std::string> families_;  ///< The lines of each.
  std::map<double, std::string> bound_texts_;

  // Of the stat being added. They are members so that their memory is used again.
  std::string family_;
  std::vector<Tag> tags_;
  std::string labels_;
};

}  // namespace mortise::stats
