#pragma once

#include "http/observe/access_logs.hpp"
#include "net/network_filter.hpp"
#include "plugin/pin.hpp"

namespace mortise::http {

class NetworkSession;

/// A chain of network filter plugins, as a connection keeps it for life.
struct SessionConfig {
  struct Filter {
    plugin::InstancePtr instance;
    mt_network_filter vtable;
    AccessLogs logs;
  };

  std::vector<const plugin::Generation*> generations() const;

  std::vector<Filter> filters;
  net::NetworkFilter::Serve next;  ///< Empty if the last plugin is terminal.
};

/// A chain on one worker.
struct WorkerSessions {
  WorkerSessions() = default;
  WorkerSessions(const WorkerSessions&) = delete;
  WorkerSessions& operator=(const WorkerSessions&) = delete;
  ~WorkerSessions();

  plugin::PinRef<SessionConfig> config;
  io::List<NetworkSession> sessions;  ///< Those that have not passed their connection on.
};

/// The network filters on one connection, which it is attached to. See abi/network_filter.h. As in
/// a stream, filters are called from `run`, and their actions only leave word.
class NetworkSession final : public Subject,
                             public net::Connection::Attachment,
                             net::Connection::Handler,
                             public io::Linked<NetworkSession> {
 public:
  static void serve(WorkerSessions& sessions, std::unique_ptr<net::Connection> connection,
                    io::LocalRef<net::ConnectionInfo> info);

  NetworkSession(plugin::PinRef<SessionConfig> config, net::Connection& connection,
                 io::LocalRef<net::ConnectionInfo> info);
  ~NetworkSession() override;

  /// Destroys the connection, and with it this object.
  void on_closed() override;

 private:
  friend struct ConnectionService;

  struct Slot : plugin::Owner {
    NetworkSession* session;
    const SessionConfig::Filter* filter;
    bool pauses;
  };

  void on_input() override;
  void on_output_drained() override { task_.schedule(); }
  upstream::Steering steering() override;

  void run();
  void start_filters();
  void deliver(Slot& terminal);
  bool write(io::Buffer* data, bool end);
  void close(bool flush);
  void pause(Slot& slot, bool paused);

  plugin::PinRef<SessionConfig> config_;
  io::ArenaPtr arena_{io::Arena::create()};
  net::Connection& connection_;
  std::unique_ptr<net::Connection> owned_;  ///< Null once the connection has been passed on.
  plugin::Scope scope_;
  std::span<Slot> slots_;
  io::Task task_{io::Callback::to<&NetworkSession::run>(this)};
  size_t started_ = 0;
  size_t offered_ = 0;  ///< The input that the terminal filter has seen, and left.
  uint32_t pauses_ = 0;
  bool told_end_ = false;
  bool wrote_end_ = false;
  bool owes_writable_ = false;
  bool closing_ = false;
  bool flushes_ = false;  ///< A close has been asked for, and is yet to begin.
};

}  // namespace mortise::http
