#include "http/local_reply.hpp"

#include <algorithm>

#include "http/grpc.hpp"
#include "http/routing/route.hpp"

namespace mortise::http {
namespace {

std::optional<Format> read_format(const config::Node& format) {
  return format ? std::optional(Format::body(format)) : std::nullopt;
}

void make_grpc(const LocalReply& reply, Headers headers) {
  headers.set(MT_TOKEN_STATUS, "200");
  headers.set(MT_TOKEN_CONTENT_TYPE, "application/grpc");
  headers.remove(MT_TOKEN_CONTENT_LENGTH);
  if (!headers.get(MT_TOKEN_GRPC_STATUS))
    headers.set(MT_TOKEN_GRPC_STATUS,
                Digits(reply.grpc_status.value_or(grpc_status_for(reply.status))));
  if (!reply.body.empty() && !headers.get(MT_TOKEN_GRPC_MESSAGE))
    headers.set(MT_TOKEN_GRPC_MESSAGE, grpc_message(reply.body));
}

}  // namespace

ReplyWriter::ReplyWriter(const config::Node& config) : format_(read_format(config["body_format"])) {
  for (const config::Node& mapper : config["mappers"].items()) {
    mappers_.push_back(
        {read_log_filter(mapper["filter"]), static_cast<unsigned>(mapper["status_code"].integer()),
         mapper["body"] ? std::optional(config::read_data_source(mapper["body"])) : std::nullopt,
         read_format(mapper["body_format_override"]), HeaderEdits({}, mapper["headers_to_add"])});
  }
}

void ReplyWriter::rewrite(LocalReply& reply, StreamInfo& info, Headers headers) const {
  const Format* format = format_ ? &*format_ : nullptr;
  const auto mapper =
      std::ranges::find_if(mappers_, [&](const Mapper& one) { return one.filter(info); });
  if (mapper != mappers_.end()) {
    if (mapper->status != 0) info.status = reply.status = mapper->status;
    if (mapper->body) reply.body = *mapper->body;
    if (mapper->format) format = &*mapper->format;
    mapper->edits.apply(headers, &info);
  }
  if (format == nullptr) return;
  info.local_reply_body = reply.body;
  reply.body = format->expand(info);
  headers.set(MT_TOKEN_CONTENT_TYPE, format->content_type());
}

void ReplyWriter::write(LocalReply reply, const Routing& routing, StreamInfo& info,
                        net::Parcel& response) const {
  if (reply.status < 200 || reply.status > 599) reply.status = 500;
  const Headers headers = mt_headers_create(info.arena, 8);
  response.clear();
  response.add({.headers = headers.raw(), .end = true});
  if (reply.headers) {
    for (const mt_header& extra : std::span(reply.headers->items, reply.headers->count))
      headers.add(view(extra.name), view(extra.value));
  }
  info.status = reply.status;
  info.response = headers.raw();
  headers.set(MT_TOKEN_STATUS, Digits(reply.status));
  routing.prepare_response(info);
  rewrite(reply, info, headers);
  if (is_grpc(info.request)) return make_grpc(reply, headers);

  headers.set(MT_TOKEN_STATUS, Digits(reply.status));
  if (reply.status == 204 || reply.status == 304) return;
  headers.set(MT_TOKEN_CONTENT_LENGTH, Digits(reply.body.size()));
  if (reply.body.empty()) return;
  if (!headers.get(MT_TOKEN_CONTENT_TYPE)) headers.set(MT_TOKEN_CONTENT_TYPE, "text/plain");
  if (!info.request || Headers(info.request)[MT_TOKEN_METHOD] != "HEAD")
    response.body.append(reply.body);
}

}  // namespace mortise::http
