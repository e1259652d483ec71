#include "sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>

namespace relay {
namespace {

sockaddr_in loopback(uint16_t port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return address;
}

void enable(const Fd& fd, int level, int option) {
  const int on = 1;
  check(setsockopt(fd.get(), level, option, &on, sizeof on), "setsockopt");
}

Fd tcp_socket() {
  Fd fd(check(socket(AF_INET, SOCK_STREAM, 0), "socket"));
  enable(fd, IPPROTO_TCP, TCP_NODELAY);
  return fd;
}

}  // namespace

int check(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

Fd listen_on(uint16_t port) {
  Fd fd = tcp_socket();
  enable(fd, SOL_SOCKET, SO_REUSEADDR);
  const sockaddr_in address = loopback(port);
  check(bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  check(listen(fd.get(), SOMAXCONN), "listen");
  return fd;
}

Fd connect_to(uint16_t port) {
  Fd fd = tcp_socket();
  const sockaddr_in address = loopback(port);
  check(connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  return fd;
}

}  // namespace relay
