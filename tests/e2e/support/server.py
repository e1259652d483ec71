"""A server that runs a script on each connection, in a thread of its own."""

import contextlib
import socket
import ssl
import threading
from collections.abc import Callable

from support.certs import peer_names
from support.message import Peer
from support.net import Address, bind, set_no_delay
from support.wait import DEADLINE

Script = Callable[[socket.socket, Peer], None]


class Server:
    """Peers may hang up at any time. Any other error in a script is raised by `close`."""

    def __init__(self, address: Address, script: Script, tls: ssl.SSLContext | None = None) -> None:
        self.peers: list[Peer] = []
        self._script = script
        self._tls = tls
        self._errors: list[Exception] = []
        self._threads: list[threading.Thread] = []
        self._open: set[socket.socket] = set()
        self._lock = threading.Lock()  # Keeps a socket from closing while it is being shut down.
        self._handshake = threading.local()
        if tls:
            tls.sni_callback = lambda _sock, name, _context: setattr(self._handshake, "sni", name)
        self._listener, self.address = bind(address)
        self._listener.listen(256)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def hang_up(self) -> None:
        """Ends every open connection."""
        with self._lock:
            for sock in self._open:
                with contextlib.suppress(OSError):
                    sock.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        self.hang_up()
        for thread in self._threads:
            thread.join(DEADLINE)
        if self._errors:
            raise ExceptionGroup(f"the backend at {self.address} failed", self._errors)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                sock, _ = self._listener.accept()
                peer = Peer()
                self.peers.append(peer)
                with self._lock:
                    self._open.add(sock)
                self._threads.append(
                    threading.Thread(target=self._serve, args=(sock, peer), daemon=True)
                )
                self._threads[-1].start()

    def _serve(self, sock: socket.socket, peer: Peer) -> None:
        try:
            set_no_delay(sock)
            # TLS takes over the socket it is given, and `hang_up` needs one too.
            with self._secure(sock.dup(), peer) as stream:
                self._script(stream, peer)
        except OSError:
            pass
        except Exception as error:
            self._errors.append(error)
        finally:
            with self._lock:
                self._open.remove(sock)
                sock.close()
            peer.closed = True

    def _secure(self, sock: socket.socket, peer: Peer) -> socket.socket:
        if not self._tls:
            return sock
        secured = self._tls.wrap_socket(sock, server_side=True)
        peer.sni = getattr(self._handshake, "sni", None)
        peer.alpn = secured.selected_alpn_protocol()
        peer.names = peer_names(secured)
        return secured
