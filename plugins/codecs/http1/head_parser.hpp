// Turns the lines of a head into headers, and decides where the message ends.
#pragma once

#include "field_block.hpp"
#include "settings.hpp"

namespace http1 {

struct Head {
  mt_headers* headers = nullptr;
  Framing framing = Framing::kNoBody;
  mortise::BodyLength length;
  bool http_10 = false;
  bool keep_alive = false;
};

struct RequestHead : Head {
  std::string_view method;
  mortise::Tunnel tunnel = mortise::Tunnel::kNone;
  bool whole = false;  ///< The headers and the framing were read, whatever else is wrong.
};

/// What must be known of a request to read or write its response.
struct Asked {
  bool head = false;
  mortise::Tunnel tunnel = mortise::Tunnel::kNone;
};

struct ResponseHead : Head {
  unsigned status = 0;
};

/// Even after a fault, `head` has the method and the version if the request line could be read.
Verdict parse_request(FieldBlock& block, const Settings& settings, const mt_link& link,
                      RequestHead& head);

Verdict parse_response(FieldBlock& block, Asked asked, const Settings& settings,
                       const mt_link& link, ResponseHead& head);

/// Leaves `trailers` alone if there are none to pass on.
Verdict parse_trailers(FieldBlock& block, const mt_link& link, mt_headers*& trailers);

}  // namespace http1
