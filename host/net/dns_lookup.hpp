#pragma once

#include <map>

#include "io/loop.hpp"
#include "net/dns_rules.hpp"

struct ares_addrinfo;
struct ares_channeldata;

namespace mortise::net {

/// One lookup of a name, by c-ares on this thread's loop. It has a channel of its own, so it uses a
/// fresh source port and the current resolv.conf, and destroying it cancels it.
class DnsLookup {
 public:
  /// What was learnt of one address family.
  struct Answer {
    std::vector<std::string> ips;
    io::Millis ttl = 0;  ///< The shortest.
    std::string error;   ///< Empty if the answer is definite, or was not asked for.
  };

  /// `on_done` runs from the loop, and must destroy the lookup. The rules must outlive it.
  DnsLookup(const DnsRules& rules, const std::string& name, io::Callback on_done);
  DnsLookup(const DnsLookup&) = delete;
  DnsLookup& operator=(const DnsLookup&) = delete;
  ~DnsLookup();

  Answer v4;
  Answer v6;

 private:
  struct Socket {
    void on_ready() const;

    DnsLookup* lookup;
    int descriptor;
    io::Watch watch;
  };

  int open_channel();
  int choose_servers();
  template <Answer DnsLookup::* Member>
  void ask(const std::string& name, int family);
  void take(Answer& answer, int status, const ares_addrinfo* found);
  void follow_socket(int descriptor, bool readable, bool writable);
  void process(int descriptor);
  void on_tick();
  void plan_next_step();

  const ResolverOptions& options_;
  ares_channeldata* channel_ = nullptr;
  std::map<int, Socket> sockets_;
  int unanswered_ = 0;
  bool in_grace_ = false;
  io::Timer tick_{io::Callback::to<&DnsLookup::on_tick>(this)};
  io::Timer deadline_;
  io::Task done_;
};

}  // namespace mortise::net
