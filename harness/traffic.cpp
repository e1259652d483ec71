#include "traffic.hpp"

#include <algorithm>

#include "io/text.hpp"
#include "net/sockets.hpp"

namespace mortise::harness {
namespace {

/// With SO_REUSEADDR, so that the proxy can listen on the port if this socket does not.
io::Descriptor bind_free_port() {
  const net::Address any_port(*net::Ip::parse("127.0.0.1"), 0);
  io::Descriptor socket = net::open_socket(any_port);
  const int on = 1;
  io::check(setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)), "socket");
  net::RawAddress raw = any_port.raw();
  io::check(bind(socket.get(), raw.get(), raw.size), "bind");
  return socket;
}

io::Descriptor dial(const net::Address& address) {
  io::Descriptor socket = net::open_socket(address);
  net::RawAddress raw = address.raw();
  const int result = connect(socket.get(), raw.get(), raw.size);
  if (errno != EINPROGRESS) io::check(result, "connect");
  return socket;
}

/// Adds the pseudo-headers that are missing, and puts them all first, as HTTP/2 requires.
Message with_defaults(Message message, const Message::Fields& defaults) {
  for (const auto& field : defaults) {
    if (!message.header(field.first)) message.headers.push_back(field);
  }
  auto is_pseudo = [](const auto& field) { return field.first.starts_with(':'); };
  Message::Fields ordered;
  std::ranges::copy_if(message.headers, std::back_inserter(ordered), is_pseudo);
  std::ranges::remove_copy_if(message.headers, std::back_inserter(ordered), is_pseudo);
  message.headers = std::move(ordered);
  return message;
}

}  // namespace

Traffic::Traffic(const std::vector<std::string>& clusters, std::chrono::milliseconds timeout)
    : timeout_(timeout), reservation_(bind_free_port()) {
  for (const std::string& name : clusters) {
    clusters_[name].listening = bind_free_port();
    io::check(listen(clusters_[name].listening.get(), SOMAXCONN), "listen");
  }
}

Ports Traffic::ports() const {
  Ports ports{net::Address::of_socket(reservation_.get()).port()};
  for (const auto& [name, cluster] : clusters_) {
    ports.clusters[name] = net::Address::of_socket(cluster.listening.get()).port();
  }
  return ports;
}

void Traffic::set_behaviour(const std::string& cluster, Behaviour behaviour) {
  find(cluster).behaviour = std::move(behaviour);
}

Message Traffic::send(Message request) {
  const Clock::time_point deadline = Clock::now() + timeout_;
  for (auto& [name, cluster] : clusters_) cluster.seen.clear();
  const Message::Fields defaults{{":method", request.body.empty() ? "GET" : "POST"},
                                 {":scheme", "http"},
                                 {":authority", "test"},
                                 {":path", "/"}};

  // A connection for each request, so that giving up on one also ends its stream.
  Peer client(dial(net::Address::of_socket(reservation_.get())), Peer::Role::client);
  const auto response = client.request(with_defaults(std::move(request), defaults));
  run_until(client, deadline,
            [&] { return response->complete || response->closed || !client.open(); });

  // Lets the proxy finish the stream, and collects what it had sent to the clusters.
  client.ping();
  for (Peer& backend : backends_) backend.ping();
  run_until(client, deadline, [&] {
    return !client.awaits_ping() && std::ranges::none_of(backends_, &Peer::awaits_ping);
  });

  if (!response->complete) throw std::runtime_error("the proxy reset the stream");
  return response->message;
}

Traffic::Cluster& Traffic::find(const std::string& name) {
  const auto found = clusters_.find(name);
  if (found != clusters_.end()) return found->second;
  throw std::runtime_error("the harness has no cluster named " + io::quote(name));
}

void Traffic::accept_all(Cluster& cluster) {
  auto record = [&cluster](auto request) { cluster.seen.push_back(std::move(request)); };
  auto answer = [&cluster](Peer& peer, int32_t stream) {
    if (const auto* response = std::get_if<Message>(&cluster.behaviour)) {
      peer.respond(stream, with_defaults(*response, {{":status", "200"}}));
    } else if (std::get<mt_fault>(cluster.behaviour) == MT_FAULT_RESET) {
      peer.reset(stream);
    }
  };
  while (io::Descriptor socket{
      accept4(cluster.listening.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    backends_.emplace_back(std::move(socket), Peer::Role::server, Peer::Handlers{record, answer});
  }
}

void Traffic::run_until(Peer& client, Clock::time_point deadline,
                        const std::function<bool()>& done) {
  while (!done()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) {
      throw std::runtime_error(io::concat("no whole response after ", timeout_.count(), " ms"));
    }
    std::vector<pollfd> interests{client.interest()};
    for (const Peer& backend : backends_) interests.push_back(backend.interest());
    for (const auto& [name, cluster] : clusters_) {
      interests.push_back({.fd = cluster.listening.get(), .events = POLLIN});
    }
    poll(interests.data(), interests.size(), static_cast<int>(left.count()));

    client.exchange();
    for (auto& [name, cluster] : clusters_) accept_all(cluster);
    for (Peer& backend : backends_) backend.exchange();
    backends_.remove_if([](const Peer& backend) { return !backend.open(); });
  }
}

}  // namespace mortise::harness
