#include "message_reader.hpp"

#include "syntax.hpp"

namespace http1 {
namespace {

using mortise::Buffer;
using mortise::services;
using mortise::view;

/// Bounds a chunk's size and extensions together.
constexpr size_t kMaxChunkLine = 4096;

}  // namespace

void MessageReader::expect_head() {
  step_ = Step::kHead;
  scanner_ = {};
  trailers_ = nullptr;
}

void MessageReader::expect_body(Framing framing, uint64_t length) {
  remaining_ = length;
  switch (framing) {
    case Framing::kNoBody:
      step_ = Step::kFinished;
      break;
    case Framing::kLength:
      step_ = Step::kSizedBody;
      break;
    case Framing::kChunked:
      step_ = Step::kChunkSize;
      break;
    case Framing::kUntilClose:
      step_ = Step::kBodyUntilClose;
      break;
  }
}

Verdict MessageReader::read_block(Buffer input, mt_arena& arena, std::optional<FieldBlock>& block) {
  if (input.empty()) return nullptr;
  // Another protocol, such as TLS, may never send a line end.
  if (in_head() && !mortise::kTokenCharacters.has(input.slices()[0].data[0])) return &kMalformed;

  const auto result = scanner_.scan(input, LineScanner::Until::kEmptyLine, link_.max_header_bytes);
  if (result == LineScanner::Result::kBareLineFeed) return &kMalformed;
  if (result == LineScanner::Result::kTooLong) return &kHeadersTooLarge;
  if (result == LineScanner::Result::kFound) {
    block.emplace(input, std::exchange(scanner_, {}), arena);
  }
  return nullptr;
}

Verdict MessageReader::read_body(Buffer input, bool eof, mt_exchange& exchange) {
  while (!finished()) {
    const Step before = step_;
    if (const Verdict fault = read_step(input, eof, exchange)) return fault;
    if (step_ == before) break;
  }
  return nullptr;
}

Verdict MessageReader::read_step(Buffer input, bool eof, mt_exchange& exchange) {
  switch (step_) {
    case Step::kSizedBody:
      read_data(input, exchange.body, Step::kFinished);
      break;
    case Step::kBodyUntilClose:
      Buffer(exchange.body).take(input);
      if (eof) step_ = Step::kFinished;
      break;
    case Step::kChunkSize:
      return read_chunk_size(input);
    case Step::kChunkData:
      read_data(input, exchange.body, Step::kChunkEnd);
      break;
    case Step::kChunkEnd:
      return read_chunk_end(input);
    case Step::kTrailers:
      return read_trailers(input, *exchange.arena);
    case Step::kHead:
    case Step::kFinished:
      break;
  }
  return nullptr;
}

void MessageReader::read_data(Buffer input, Buffer body, Step next) {
  const size_t size = std::min<uint64_t>(remaining_, input.size());
  if (size != 0) body.take(input, size);
  remaining_ -= size;
  if (remaining_ == 0) step_ = next;
}

Verdict MessageReader::read_chunk_size(Buffer input) {
  const auto result = scanner_.scan(input, LineScanner::Until::kLineEnd, kMaxChunkLine);
  if (result == LineScanner::Result::kIncomplete) return nullptr;
  if (result != LineScanner::Result::kFound) return &kBadChunk;

  const size_t line_size = std::exchange(scanner_, {}).size();
  const std::string_view line = view(services.buffer->linearize(input.raw(), line_size));
  const auto size = parse_chunk_size(line.substr(0, line_size - kLineEnd.size()));
  if (!size) return &kBadChunk;
  input.drain(line_size);
  remaining_ = *size;
  step_ = remaining_ == 0 ? Step::kTrailers : Step::kChunkData;
  return nullptr;
}

Verdict MessageReader::read_chunk_end(Buffer input) {
  if (input.size() < kLineEnd.size()) return nullptr;
  if (view(services.buffer->linearize(input.raw(), kLineEnd.size())) != kLineEnd) return &kBadChunk;
  input.drain(kLineEnd.size());
  step_ = Step::kChunkSize;
  return nullptr;
}

Verdict MessageReader::read_trailers(Buffer input, mt_arena& arena) {
  std::optional<FieldBlock> block;
  if (const Verdict fault = read_block(input, arena, block); !block) return fault;
  if (const Verdict fault = parse_trailers(*block, link_, trailers_)) return fault;
  step_ = Step::kFinished;
  return nullptr;
}

}  // namespace http1
