#pragma once

#include "net/parcel.hpp"
#include "plugin/owner.hpp"
#include "upstream/services.hpp"

namespace mortise::xds {

/// An HTTP request from the main thread to a cluster, open until it is destroyed.
class Call {
 public:
  using Headers = std::vector<std::pair<std::string, std::string>>;

  /// `on_progress` runs from the loop when there is more of the response, or a failure. It may
  /// destroy the call.
  Call(const std::string& cluster, const Headers& headers, mt_upstream_protocol protocol,
       std::function<void()> on_progress);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  void send(std::string_view bytes, bool end);

  /// What has arrived and has not been drained.
  net::Parcel& response() { return response_; }
  /// 0 until the headers have come.
  unsigned status() const { return response_.headers ? mt_headers_status(response_.headers) : 0; }
  /// Why the request has failed, or nothing.
  const std::string& failure() const { return failure_; }

 private:
  void fail(mt_failure failure, std::string_view details);
  void report() const;

  io::ArenaPtr arena_{io::Arena::create()};
  plugin::Scope scope_;
  plugin::Owner owner_{};
  mt_upstream* request_ = nullptr;
  net::Parcel response_;
  std::string failure_;
  std::function<void()> on_progress_;
  io::Task task_{io::Callback::to<&Call::report>(this)};
};

/// The most that a management server may send in one message.
inline constexpr size_t kLargestMessage = size_t{256} * 1024 * 1024;

}  // namespace mortise::xds
