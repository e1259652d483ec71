// HTTP filters in C++. Derive from mortise::Filter and define any of these public hooks:
//
//   void on_start();
//   mt_verdict on_request_headers(Headers headers, bool end);
//   mt_verdict on_request_body(Buffer data, bool end);
//   mt_verdict on_request_trailers(Headers trailers);
//   the same three for the response;
//   void on_response_blocked(bool blocked);
//
// One object is made for each stream, and destroyed when the stream ends. An exception from a hook
// or a callback answers that stream with 500.
#pragma once

#include "stream.hpp"

namespace mortise {

/// `Settings` is built from the filter's config and `RouteSettings` from `typed_per_filter_config`.
/// All workers share them.
template <typename SettingsType = NoSettings, typename RouteSettingsType = SettingsType>
class Filter : public Stream {
 public:
  using Settings = SettingsType;
  using RouteSettings = RouteSettingsType;

  const Settings& settings() const { return *static_cast<const Settings*>(raw()->config); }

  /// The settings at one level of the matched route, or null.
  const RouteSettings* route_settings(mt_route_level level) const {
    return static_cast<const RouteSettings*>(services.stream->route_config(raw(), level));
  }

  /// The most specific settings of the matched route, or null.
  const RouteSettings* route_settings() const {
    for (const auto level :
         {MT_LEVEL_WEIGHTED_CLUSTER, MT_LEVEL_ROUTE, MT_LEVEL_VIRTUAL_HOST, MT_LEVEL_ROUTE_TABLE}) {
      if (const RouteSettings* found = route_settings(level)) return found;
    }
    return nullptr;
  }
};

namespace detail {

/// Presents a filter class to the host as C functions.
template <typename F>
struct MORTISE_PRIVATE FilterAdapter {
  static F* object(mt_filter* filter) { return Hosted<F>::object(filter); }

  /// A filter that has failed continues, so that its 500 can get past it.
  template <auto Hook, typename... Arguments>
  static mt_verdict hook(mt_filter* filter, Arguments... arguments) noexcept {
    mt_verdict verdict = MT_CONTINUE;
    Stream::guard(filter, [&] { verdict = (object(filter)->*Hook)(arguments...); });
    return verdict;
  }

  static void response_blocked(mt_filter* filter, bool blocked) noexcept {
    Stream::guard(filter, [&] { object(filter)->on_response_blocked(blocked); });
  }

  // Hooks are detected by name alone, so that one with the wrong signature fails to compile rather
  // than being skipped.
  static constexpr mt_http_filter make_vtable() {
    mt_http_filter table{};
    table.size = sizeof(mt_http_filter);
    table.state_size = Hosted<F>::kStateSize;
    if constexpr (requires { F::kTerminal; }) table.terminal = F::kTerminal;
    table.start = Hosted<F>::template start<>;
    table.finish = Hosted<F>::finish;
    if constexpr (requires { &F::on_request_headers; }) {
      table.request.headers = hook<&F::on_request_headers>;
    }
    if constexpr (requires { &F::on_request_body; }) table.request.body = hook<&F::on_request_body>;
    if constexpr (requires { &F::on_request_trailers; }) {
      table.request.trailers = hook<&F::on_request_trailers>;
    }
    if constexpr (requires { &F::on_response_headers; }) {
      table.response.headers = hook<&F::on_response_headers>;
    }
    if constexpr (requires { &F::on_response_body; }) {
      table.response.body = hook<&F::on_response_body>;
    }
    if constexpr (requires { &F::on_response_trailers; }) {
      table.response.trailers = hook<&F::on_response_trailers>;
    }
    if constexpr (requires { &F::on_response_blocked; }) table.response_blocked = response_blocked;
    return table;
  }
};

}  // namespace detail

/// The filter object behind a handle, for callbacks that are given to a C service directly.
template <typename F>
F& filter_object(mt_filter* filter) {
  return *detail::FilterAdapter<F>::object(filter);
}

template <typename F>
MORTISE_PRIVATE mt_factory http_filter(const char* name, const char* type_url) {
  static constexpr mt_http_filter vtable = detail::FilterAdapter<F>::make_vtable();
  return factory<typename F::Settings>(MT_HTTP_FILTER, name, type_url, &vtable);
}

/// The factory for the filter's `typed_per_filter_config`. `name` is the filter's.
template <typename F>
MORTISE_PRIVATE mt_factory http_filter_route(const char* name, const char* type_url) {
  return factory<typename F::RouteSettings>(MT_HTTP_FILTER_ROUTE, name, type_url, nullptr);
}

}  // namespace mortise
