#include "line_scanner.hpp"

#include "message.hpp"

namespace http1 {

LineScanner::Result LineScanner::scan(mortise::Buffer input, Until until, size_t limit) {
  const auto slices = input.slices();

  // When resuming, search from the back: the slices already seen may be many.
  size_t index = 0;
  size_t offset = 0;
  if (scanned_ != 0) {
    index = slices.size();
    offset = input.size();
    while (offset > scanned_) offset -= slices[--index].size;
  }

  for (; index < slices.size() && scanned_ < limit; offset += slices[index++].size) {
    const std::string_view slice(slices[index].data, slices[index].size);
    const Result result = scan_bytes(slice.substr(scanned_ - offset, limit - scanned_), until);
    if (result != Result::kIncomplete) return result;
  }
  return scanned_ < limit ? Result::kIncomplete : Result::kTooLong;
}

LineScanner::Result LineScanner::scan_bytes(std::string_view bytes, Until until) {
  for (size_t at = bytes.find('\n'); at != std::string_view::npos; at = bytes.find('\n', at + 1)) {
    if ((at == 0 ? last_byte_ : bytes[at - 1]) != '\r') return Result::kBareLineFeed;
    ++lines_;
    const size_t line_end = scanned_ + at + 1;
    if (until == Until::kLineEnd || line_end - line_start_ == kLineEnd.size()) {
      scanned_ = line_end;
      return Result::kFound;
    }
    line_start_ = line_end;
  }
  scanned_ += bytes.size();
  last_byte_ = bytes.back();
  return Result::kIncomplete;
}

}  // namespace http1
