#pragma once

#include <mortise/owner.hpp>
#include <mortise/resp.hpp>

#include "settings.hpp"

namespace redis_proxy {

/// A connection to one node, on which all of a worker's clients pipeline their commands. It ends
/// when it fails or falls idle.
class Link final : public mortise::Job {
 public:
  Link(Worker& worker, std::string_view cluster, std::string_view address)
      : worker_(worker), cluster_(cluster), address_(address) {}
  ~Link() { close(); }

  /// Ends the job and returns false if it cannot even try.
  bool connect();
  void send(Fragment& fragment, bool asking);

  std::string_view cluster() const { return cluster_; }
  std::string_view address() const { return address_; }

 private:
  static const mt_upstream_callbacks kCallbacks;

  const ProxySettings& settings() const {
    return *static_cast<const ProxySettings*>(raw()->config);
  }
  void write_greeting();
  void on_bytes(const mt_part& part);
  void on_reply(std::string_view reply);
  bool redirect(Fragment& fragment, std::string_view reply);
  void report(const Fragment& fragment, mortise::redis::Want trouble) const;
  void check_idleness();
  void fail();
  void close();

  Worker& worker_;
  std::string cluster_;
  std::string address_;
  mt_upstream* upstream_ = nullptr;
  mt_buffer* output_ = nullptr;
  mortise::resp::Stream replies_;
  Queue<Fragment> pending_;
  mortise::Timer op_timer_;
  mortise::Timer idle_timer_;
  uint32_t idle_checks_ = 0;
  uint8_t greeting_replies_ = 0;
  bool connected_ = false;
  bool open_ = false;
};

}  // namespace redis_proxy
