#include "body_writer.hpp"

#include <charconv>

namespace http1 {
namespace {

using mortise::Buffer;

void write_chunk(Buffer data, Buffer output) {
  std::array<char, 16 + kLineEnd.size()> line;
  char* end = std::to_chars(line.begin(), line.end(), data.size(), 16).ptr;
  end = std::ranges::copy(kLineEnd, end).out;
  output.append({line.begin(), end});
  output.take(data);
  output.append(kLineEnd);
}

void write_last_chunk(mt_headers* trailers, Buffer output, const Settings& settings) {
  if (!trailers || !settings.enable_trailers) {
    output.append("0\r\n\r\n");
    return;
  }
  output.append("0\r\n");
  const mortise::OutgoingHeaders fields(trailers);
  HeadWriter writer(output, fields, settings);
  writer.given_fields();
  writer.finish();
}

}  // namespace

BodyWriter::BodyWriter(const mortise::OutgoingHeaders& headers, const mt_part& first,
                       const Settings& settings, bool may_chunk)
    : length_(headers.length) {
  const bool has_trailers = first.trailers && settings.enable_trailers && may_chunk;
  const bool empty = first.end && mortise::body_size(first) == 0;
  if (!has_trailers && (length_.declared() || empty)) {
    framing_ = Framing::kLength;
  } else {
    framing_ = may_chunk ? Framing::kChunked : Framing::kUntilClose;
  }
}

bool BodyWriter::admit(const mt_part& part) {
  if (part.trailers && !mortise::OutgoingHeaders(part.trailers).is_trailers()) return false;
  return length_.count(part);
}

void BodyWriter::write(const mt_part& part, Buffer output, const Settings& settings) const {
  const bool has_data = mortise::body_size(part) != 0;
  if (framing_ == Framing::kNoBody) {
    mortise::discard_body(part);
  } else if (framing_ == Framing::kChunked) {
    if (has_data) write_chunk(part.body, output);
    if (part.end) write_last_chunk(part.trailers, output, settings);
  } else if (has_data) {
    output.take(part.body);
  }
}

}  // namespace http1
