#include "head_writer.hpp"

#include "reason_phrase.hpp"

namespace http1 {
namespace {

using mortise::services;
using mortise::view;

constexpr std::string_view kAfterName = ": ";

/// More than the version, the longest reason phrase and the codec's own fields take together.
constexpr size_t kOwnTextLimit = 160;

size_t size_limit(const mortise::OutgoingHeaders& headers) {
  const size_t punctuation = headers.all.raw()->count * (kAfterName.size() + kLineEnd.size());
  return headers.text_size + punctuation + kOwnTextLimit;
}

void capitalize_words(std::span<char> name) {
  bool starts_word = true;
  for (char& c : name) {
    const bool letter = c >= 'a' && c <= 'z';
    const bool digit = c >= '0' && c <= '9';
    if (letter && starts_word) c = static_cast<char>(c - 'a' + 'A');
    starts_word = !letter && !digit;
  }
}

}  // namespace

HeadWriter::HeadWriter(mortise::Buffer output, const mortise::OutgoingHeaders& headers,
                       const Settings& settings)
    : output_(output),
      headers_(headers),
      proper_case_(settings.proper_case),
      start_(services.buffer->reserve(output.raw(), size_limit(headers))),
      next_(start_) {}

void HeadWriter::request_line() {
  put(headers_.method);
  put(" ");
  put(headers_.path);
  put(" HTTP/1.1\r\n");
}

void HeadWriter::status_line(bool http_10) {
  put(http_10 ? "HTTP/1.0 " : "HTTP/1.1 ");
  put(headers_.status_text);
  put(" ");
  put(reason_phrase(headers_.status));
  put(kLineEnd);
}

void HeadWriter::given_fields() {
  bool wrote_cookies = false;
  for (const mt_header& header : headers_.all) {
    if (header.token == MT_TOKEN_COOKIE) {
      if (!std::exchange(wrote_cookies, true)) joined_cookies(&header);
    } else if (mortise::is_passed_on(header)) {
      field(view(header.name), view(header.value));
    }
  }
}

void HeadWriter::field(std::string_view name, std::string_view value) {
  field_name(name);
  put(value);
  put(kLineEnd);
}

void HeadWriter::finish() {
  put(kLineEnd);
  services.buffer->commit(output_.raw(), next_ - start_);
}

void HeadWriter::joined_cookies(const mt_header* first) {
  field_name("cookie");
  put(view(first->value));
  for (const mt_header* header = first + 1; header != headers_.all.end(); ++header) {
    if (header->token != MT_TOKEN_COOKIE) continue;
    put("; ");
    put(view(header->value));
  }
  put(kLineEnd);
}

void HeadWriter::field_name(std::string_view name) {
  put(name);
  if (proper_case_) capitalize_words({next_ - name.size(), name.size()});
  put(kAfterName);
}

}  // namespace http1
