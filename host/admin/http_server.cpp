#include "admin/http_server.hpp"

#include <Poco/Net/HTTPRequestHandler.h>
#include <Poco/Net/HTTPServerConnection.h>
#include <Poco/Net/HTTPServerRequest.h>
#include <Poco/Net/HTTPServerResponse.h>
#include <Poco/Net/StreamSocketImpl.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "io/log.hpp"

namespace mortise::admin {
namespace {

/// Past this, the oldest connection makes way, so idle ones cannot lock out a probe.
constexpr size_t kMostClients = 64;

void hang_up(Poco::Net::StreamSocket& socket) { shutdown(socket.impl()->sockfd(), SHUT_RDWR); }

/// A socket that stays open when Poco's session is done with it, so that its number cannot be
/// reused while another thread may still hang up on it.
class KeptSocket final : public Poco::Net::StreamSocketImpl {
 public:
  using StreamSocketImpl::StreamSocketImpl;
  void close() override { ::shutdown(sockfd(), SHUT_RDWR); }
};

using Poco::Net::HTTPServerRequest;
using Poco::Net::HTTPServerResponse;

class Sender final : public Poco::Net::HTTPRequestHandler {
 public:
  explicit Sender(Response response) : response_(std::move(response)) {}

  void handleRequest(HTTPServerRequest& request, HTTPServerResponse& wire) override {
    wire.setStatusAndReason(static_cast<HTTPServerResponse::HTTPStatus>(response_.status));
    wire.setContentType(response_.content_type);
    wire.set("Cache-Control", "no-cache, max-age=0");
    wire.set("X-Content-Type-Options", "nosniff");
    // No page reads a body, and one that is left unread must not be taken for the next request.
    if (request.getContentLength64() > 0 || request.getChunkedTransferEncoding()) {
      wire.setKeepAlive(false);
    }
    wire.sendBuffer(response_.body.data(), response_.body.size());
  }

 private:
  Response response_;
};

/// The site as one peer sees it.
class Visit final : public Poco::Net::HTTPRequestHandlerFactory {
 public:
  Visit(const Site& site, const net::Address& peer) : site_(site), peer_(peer) {}

  Poco::Net::HTTPRequestHandler* createRequestHandler(const HTTPServerRequest& request) override {
    try {
      return new Sender(site_.answer(request, peer_));
    } catch (const Poco::SyntaxException& error) {
      return new Sender({400, error.displayText() + '\n'});
    } catch (const std::exception& error) {
      return new Sender({500, io::concat(error.what(), '\n')});
    }
  }

 private:
  const Site& site_;
  const net::Address& peer_;
};

}  // namespace

HttpServer::HttpServer(io::Descriptor listening, Site site)
    : listening_(std::move(listening)), site_(std::move(site)) {
  fcntl(listening_.get(), F_SETFL, 0);  // Blocking.
  acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_all(stop); });
}

HttpServer::~HttpServer() {
  acceptor_.request_stop();
  shutdown(listening_.get(), SHUT_RDWR);
  acceptor_.join();
  for (Client& client : clients_) hang_up(client.socket);
}

void HttpServer::accept_all(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "admin");
  while (!stop.stop_requested()) {
    net::RawAddress peer;
    const int socket = accept4(listening_.get(), peer.get(), &peer.size, SOCK_CLOEXEC);
    clients_.remove_if([](const Client& client) { return client.finished.load(); });
    if (socket < 0) {
      // Without descriptors to spare, trying again at once would only spin.
      if (!stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
      continue;
    }
    if (clients_.size() == kMostClients) {
      hang_up(clients_.front().socket);
      clients_.pop_front();
    }
    Client& client =
        clients_.emplace_back(Poco::Net::StreamSocket(new KeptSocket(socket)), net::Address(peer));
    client.thread = std::jthread([this, &client] { serve(client); });
  }
}

void HttpServer::serve(Client& client) {
  try {
    client.socket.setSendTimeout(Poco::Timespan(60, 0));
    Poco::Net::HTTPServerConnection(client.socket, new Poco::Net::HTTPServerParams,
                                    new Visit(site_, client.peer))
        .run();
  } catch (const Poco::Exception& error) {
    io::log(MT_LOG_DEBUG, "admin", error.displayText());
  }
  hang_up(client.socket);
  client.finished = true;
}

}  // namespace mortise::admin
