// What a C++ filter can do to its stream. The headers in abi/ give the rules.
#pragma once

#include <optional>

#include "buffer.hpp"
#include "owner.hpp"

namespace mortise {

/// The base of every filter. Its functions may be used from any hook or callback, but not from the
/// constructor.
class Stream : public Owner {
 public:
  /// What an exception from the filter's code leads to.
  static void on_exception(mt_filter* filter) {
    const mt_reply reply{sizeof(mt_reply), 500, {}, str("filter_exception"), nullptr};
    services.stream->reply(filter, &reply);
  }

  /// Sets one of Envoy's response flags, for logs.
  void add_flag(mt_flag flag) const { services.record->add_flag(services.record->of(raw()), flag); }

  Headers request_headers() const { return services.stream->headers(raw(), MT_REQUEST); }
  std::optional<Headers> response_headers() const {
    return present(services.stream->headers(raw(), MT_RESPONSE));
  }
  std::optional<Headers> trailers(mt_direction direction) const {
    return present(services.stream->trailers(raw(), direction));
  }
  std::optional<Headers> add_trailers(mt_direction direction) const {
    return present(services.stream->add_trailers(raw(), direction));
  }

  /// The body that this filter has kept back.
  Buffer kept(mt_direction direction) const { return services.stream->kept(raw(), direction); }
  void resume(mt_direction direction) const { services.stream->resume(raw(), direction); }

  /// Answers the request. It returns a verdict so that a hook can `return reply(...)`.
  mt_verdict reply(unsigned status, std::string_view body = {}, std::string_view details = {},
                   Headers headers = nullptr) const {
    const mt_reply reply{sizeof(mt_reply), status, str(body), str(details), headers.raw()};
    services.stream->reply(raw(), &reply);
    return MT_HOLD;
  }
  void reset(std::string_view details = {}) const { services.stream->reset(raw(), str(details)); }

  const mt_stream_info& info() const { return *services.stream->info(raw()); }

  std::optional<std::string_view> metadata(std::string_view space, std::string_view key) const {
    const mt_str value = services.stream->metadata(raw(), str(space), str(key));
    if (value.data == nullptr) return std::nullopt;
    return view(value);
  }
  void set_metadata(std::string_view space, std::string_view key, std::string_view value) const {
    services.stream->set_metadata(raw(), str(space), str(key), str(value));
  }

 private:
  static std::optional<Headers> present(mt_headers* headers) {
    if (headers == nullptr) return std::nullopt;
    return headers;
  }
};

}  // namespace mortise
