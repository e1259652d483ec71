#pragma once

#include <Poco/Net/StreamSocket.h>

#include <atomic>
#include <list>
#include <thread>

#include "admin/site.hpp"
#include "io/descriptor.hpp"
#include "net/address.hpp"

namespace mortise::admin {

/// Runs Poco's HTTP server connections, each on a thread of its own. Poco's pool would queue a
/// readiness probe behind idle keep-alive connections, and takes up to a quarter second to stop.
class HttpServer {
 public:
  HttpServer(io::Descriptor listening, Site site);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  /// Waits for the pages that are being served, so the main loop must still be running.
  ~HttpServer();

 private:
  struct Client {
    Poco::Net::StreamSocket socket;
    net::Address peer;
    std::atomic<bool> finished = false;
    std::jthread thread;
  };

  void accept_all(const std::stop_token& stop);
  void serve(Client& client);

  io::Descriptor listening_;
  Site site_;
  std::list<Client> clients_;  ///< The accepting thread's, oldest first.
  std::jthread acceptor_;
};

}  // namespace mortise::admin
