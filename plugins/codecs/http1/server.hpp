#pragma once

#include "session.hpp"

namespace http1 {

/// Reads requests and writes responses.
class Server final : public Session {
 public:
  using Session::Session;

 private:
  mt_receive_result read(mortise::Buffer input, bool eof) override;
  Verdict read_head(FieldBlock& block) override;
  void report(const Fault& fault) override;
  bool write_head(const mt_part& part) override;

  bool write_tunnel_head(const mortise::OutgoingHeaders& headers, const mt_part& part);
  void write_interim_head(const mortise::OutgoingHeaders& headers);
  void write_framing(const mortise::OutgoingHeaders& headers, HeadWriter& writer) const;
  bool can_outlive(const Fault& fault, const RequestHead& head) const;
  bool must_close(const mt_part& first) const;
};

}  // namespace http1
