#include "net/datagram.hpp"

#include "io/descriptor.hpp"
#include "net/address.hpp"
#include "plugin/configuring.hpp"

namespace mortise::net {
namespace {

/// Opens its socket at the first send, so that checking a config opens none.
class DatagramSender {
 public:
  explicit DatagramSender(const config::Node& address) : peer_(Address(address).raw()) {}

  bool send(mt_str bytes) {
    if (!socket_) {
      socket_ = io::Descriptor(
          socket(peer_.storage.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    }
    return sendto(socket_.get(), bytes.data, bytes.size, 0, peer_.get(), peer_.size) >= 0;
  }

 private:
  RawAddress peer_;
  io::Descriptor socket_;
};

}  // namespace

const mt_datagram_service kDatagramService{
    .size = sizeof(mt_datagram_service),
    .open =
        [](const mt_config* address) {
          // Envoy sends datagrams whichever protocol the address names.
          plugin::node_of(address)["socket_address"]["protocol"].accept();
          return const_cast<mt_datagram_socket*>(
              plugin::compile<DatagramSender, mt_datagram_socket>(address));
        },
    .send = [](mt_datagram_socket* socket,
               mt_str bytes) { return reinterpret_cast<DatagramSender*>(socket)->send(bytes); },
};

}  // namespace mortise::net
