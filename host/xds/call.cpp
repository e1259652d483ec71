#include "xds/call.hpp"

#include "io/text.hpp"
#include "mortise/headers.hpp"

namespace mortise::xds {

Call::Call(const std::string& cluster, const Headers& headers, mt_upstream_protocol protocol,
           std::function<void()> on_progress)
    : on_progress_(std::move(on_progress)) {
  static constexpr mt_upstream_callbacks kCallbacks{
      .response =
          [](mt_owner*, void* call, const mt_part* part) {
            auto& self = *static_cast<Call*>(call);
            self.response_.add(*part);
            self.task_.schedule_last();
          },
      .failed = [](mt_owner*, void* call, mt_failure failure,
                   mt_str details) { static_cast<Call*>(call)->fail(failure, view(details)); }};

  owner_.arena = arena_.get();
  owner_.scope = &scope_;
  const mortise::Headers head = mt_headers_create(arena_.get(), headers.size());
  for (const auto& [name, value] : headers) head.add(name, value);
  const mt_upstream_options options{.size = sizeof(options),
                                    .cluster = str(cluster),
                                    .callbacks = &kCallbacks,
                                    .argument = this,
                                    .protocol = protocol};
  net::Parcel first{.headers = head.raw()};
  const mt_part part = first.part();
  mt_failure failure = MT_FAILURE_NONE;
  request_ = upstream::kUpstreamService.start(&owner_, &options, &part, &failure);
  if (request_ == nullptr) fail(failure, "");
}

Call::~Call() { scope_.close(); }

void Call::send(std::string_view bytes, bool end) {
  if (request_ == nullptr) return;
  net::Parcel parcel{.end = end};
  parcel.body.append(bytes);
  const mt_part part = parcel.part();
  upstream::kUpstreamService.send(request_, &part);
}

void Call::fail(mt_failure failure, std::string_view details) {
  switch (failure) {
    case MT_FAILURE_NO_CLUSTER:
    case MT_FAILURE_NO_ENDPOINT:
      failure_ = "its cluster has no healthy endpoint";
      break;
    case MT_FAILURE_CONNECT:
    case MT_FAILURE_CONNECT_TIMEOUT:
      failure_ = "cannot connect";
      break;
    default:
      failure_ = "the stream was lost";
  }
  if (!details.empty()) failure_ += io::concat(": ", details);
  task_.schedule_last();
}

void Call::report() const {
  const std::function<void()> on_progress = on_progress_;  // It may destroy the original.
  on_progress();
}

}  // namespace mortise::xds
