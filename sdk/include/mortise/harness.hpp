// The test harness for C++. harness.h gives the rules; here, a failure throws std::runtime_error.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "harness.h"
#include "text.hpp"

namespace mortise {

struct Message {
  using Fields = std::vector<std::pair<std::string, std::string>>;

  Fields headers = {};
  std::vector<std::string> body = {};  ///< In pieces.
  Fields trailers = {};

  /// The first value with this lower-case name.
  std::optional<std::string> header(std::string_view name) const { return find(headers, name); }
  std::optional<std::string> trailer(std::string_view name) const { return find(trailers, name); }

  /// 0 for a request.
  unsigned status() const {
    return parse_number<unsigned>(header(":status").value_or("")).value_or(0);
  }

  /// The whole body.
  std::string text() const {
    std::string text;
    for (const std::string& piece : body) text += piece;
    return text;
  }

 private:
  static std::optional<std::string> find(const Fields& fields, std::string_view wanted) {
    for (const auto& [name, value] : fields) {
      if (name == wanted) return value;
    }
    return std::nullopt;
  }
};

namespace detail {

inline Message::Fields copy_fields(const mt_field* list) {
  Message::Fields fields;
  for (; list && list->name; ++list) fields.emplace_back(list->name, list->value);
  return fields;
}

inline Message copy_message(const mt_message& raw) {
  Message message{.headers = copy_fields(raw.headers), .trailers = copy_fields(raw.trailers)};
  for (size_t i = 0; i < raw.piece_count; ++i) message.body.emplace_back(view(raw.body[i]));
  return message;
}

/// The C form of a Message, which must outlive it.
class MessageView {
 public:
  explicit MessageView(const Message& message)
      : headers_(list(message.headers)), trailers_(list(message.trailers)) {
    for (const std::string& piece : message.body) body_.push_back(str(piece));
    raw_ = {headers_.data(), body_.data(), body_.size(), trailers_.data()};
  }
  MessageView(const MessageView&) = delete;
  MessageView& operator=(const MessageView&) = delete;

  const mt_message* raw() const { return &raw_; }

 private:
  static std::vector<mt_field> list(const Message::Fields& fields) {
    std::vector<mt_field> list;
    list.reserve(fields.size() + 1);
    for (const auto& [name, value] : fields) list.push_back({name.c_str(), value.c_str()});
    list.push_back({nullptr, nullptr});
    return list;
  }

  std::vector<mt_field> headers_;
  std::vector<mt_field> trailers_;
  std::vector<mt_str> body_;
  mt_message raw_{};
};

}  // namespace detail

class Harness {
 public:
  struct Options {
    std::string plugin;
    std::string filters;
    std::string per_route = {};
    std::vector<std::string> clusters = {};
    std::chrono::milliseconds timeout = {};
  };

  explicit Harness(const Options& options) {
    std::vector<const char*> clusters;
    clusters.reserve(options.clusters.size() + 1);
    for (const std::string& cluster : options.clusters) clusters.push_back(cluster.c_str());
    clusters.push_back(nullptr);
    const mt_harness_options raw{.size = sizeof(raw),
                                 .plugin = options.plugin.c_str(),
                                 .filters = options.filters.c_str(),
                                 .per_route = options.per_route.c_str(),
                                 .clusters = clusters.data(),
                                 .timeout_ms = static_cast<uint64_t>(options.timeout.count())};
    harness_.reset(check(mt_harness_start(&raw)));
  }

  void answer(const std::string& cluster, const Message& response) {
    check(mt_harness_answer(harness_.get(), cluster.c_str(), detail::MessageView(response).raw()));
  }

  void fail(const std::string& cluster, mt_fault fault) {
    check(mt_harness_fail(harness_.get(), cluster.c_str(), fault));
  }

  Message send(const Message& request = {}) {
    const detail::MessageView view(request);
    return detail::copy_message(*check(mt_harness_send(harness_.get(), view.raw())));
  }

  std::vector<Message> seen(const std::string& cluster) const {
    std::vector<Message> requests;
    while (const auto* next = mt_harness_seen(harness_.get(), cluster.c_str(), requests.size())) {
      requests.push_back(detail::copy_message(*next));
    }
    return requests;
  }

  int64_t stat(const std::string& name) const {
    int64_t change = 0;
    check(mt_harness_stat(harness_.get(), name.c_str(), &change));
    return change;
  }

  void reload() { check(mt_harness_reload(harness_.get())); }

 private:
  template <typename Result>
  static Result check(Result result) {
    if (!result) throw std::runtime_error(mt_harness_error());
    return result;
  }

  std::unique_ptr<mt_harness, void (*)(mt_harness*)> harness_{nullptr, mt_harness_stop};
};

}  // namespace mortise
