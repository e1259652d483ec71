#pragma once

#include "session.hpp"

namespace http1 {

/// Writes requests and reads responses.
class Client final : public Session {
 public:
  using Session::Session;

 private:
  mt_receive_result read(mortise::Buffer input, bool eof) override;
  Verdict read_head(FieldBlock& block) override;
  void report(const Fault& fault) override;
  bool write_head(const mt_part& part) override;
};

}  // namespace http1
