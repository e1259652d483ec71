#include "net/port.hpp"

namespace mortise::net {

Address Port::open(const ListenAddress& address) {
  if (!sockets_) sockets_ = closing_.lock();
  if (!sockets_)
    sockets_ = std::make_shared<const std::vector<io::Descriptor>>(address.listen(count_));
  return Address::of_socket(sockets_->front().get());
}

void Port::configure(const std::shared_ptr<const ListenerConfig>& config,
                     const std::shared_ptr<const ListenerFilters>& filters) {
  acceptors_.update([config, filters](Acceptor& acceptor) { acceptor.configure(config, filters); });
}

void Port::accept() {
  if (sockets_)
    acceptors_.update([sockets = sockets_](Acceptor& acceptor) { acceptor.start(sockets); });
}

void Port::stop_accepting() {
  acceptors_.update([](Acceptor& acceptor) { acceptor.stop(); });
}

void Port::close() {
  stop_accepting();
  if (sockets_) closing_ = std::exchange(sockets_, nullptr);
}

void Port::set_paused(bool paused) {
  acceptors_.update([paused](Acceptor& acceptor) { acceptor.set_paused(paused); });
}

}  // namespace mortise::net
