// Replaces one text with another in response bodies.
//
// It keeps the response back until its end, so a match may span pieces and the host corrects the
// content-length. The price is that a body over the stream's buffer limit gets a 500.

#include <mortise/filter.hpp>

namespace {

struct Replacement {
  explicit Replacement(const mortise::Setup& setup)
      : from(setup.config["from"].string()),
        to(setup.config["to"].string()),
        made(setup.stat_prefix + "rewrite_body.replacements") {
    if (from.empty()) setup.config.reject("`from` must not be empty");
  }

  std::string apply(std::string_view text) const {
    std::string result;
    for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
      result.append(text.substr(0, at)).append(to);
      text.remove_prefix(at + from.size());
      made.add();
    }
    return result.append(text);
  }

  std::string from;
  std::string to;
  mortise::Counter made;
};

class RewriteBody : public mortise::Filter<Replacement> {
 public:
  // Asks for the whole body, uncompressed, since no other can be searched.
  mt_verdict on_request_headers(mortise::Headers headers, bool /*end*/) const {
    headers.remove("accept-encoding");
    headers.remove("range");
    return MT_CONTINUE;
  }

  mt_verdict on_response_headers(mortise::Headers headers, bool end) {
    rewrites_ = !end && !headers.get("content-encoding");
    if (!rewrites_) return MT_CONTINUE;
    headers.remove("etag");  // It names the backend's bytes.
    return MT_BUFFER;
  }

  mt_verdict on_response_body(mortise::Buffer data, bool end) const {
    if (!rewrites_) return MT_CONTINUE;
    if (!end) return MT_BUFFER;
    const mortise::Buffer body = kept(MT_RESPONSE);
    body.take(data);
    body.replace(settings().apply(body.text()));
    return MT_CONTINUE;
  }

 private:
  bool rewrites_ = false;
};

}  // namespace

MORTISE_PLUGIN(.name = "rewrite_body", .version = "1.0.0",
               .factories = {
                   mortise::http_filter<RewriteBody>("rewrite_body",
                                                     "type.googleapis.com/examples.RewriteBody")})
