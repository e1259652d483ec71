"""Loopback and Unix addresses."""

import socket
import ssl
from dataclasses import dataclass

from support.wait import DEADLINE


@dataclass(frozen=True)
class Address:
    """An IP address and port or, with no port, the path of a Unix socket."""

    host: str
    port: int | None = None

    @property
    def family(self) -> socket.AddressFamily:
        if self.port is None:
            return socket.AF_UNIX
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET

    @property
    def native(self) -> str | tuple[str, int]:
        return self.host if self.port is None else (self.host, self.port)

    def __str__(self) -> str:
        if self.port is None:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def bind(address: Address) -> tuple[socket.socket, Address]:
    """Binds without listening, and tells which port was picked for port 0.

    Such a socket refuses connections and keeps the kernel from handing its port to anyone else,
    yet a server that sets SO_REUSEADDR can listen there. That reserves a port without a race.
    """
    sock = socket.socket(address.family)
    try:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.bind(address.native)
    except OSError:
        sock.close()
        raise
    return sock, Address(address.host, sock.getsockname()[1]) if address.port == 0 else address


def set_no_delay(sock: socket.socket) -> None:
    if sock.family != socket.AF_UNIX:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def dial(
    address: Address, tls: ssl.SSLContext | None = None, sni: str | None = None
) -> socket.socket:
    sock = socket.socket(address.family)
    try:
        sock.settimeout(DEADLINE)
        set_no_delay(sock)
        sock.connect(address.native)
        return tls.wrap_socket(sock, server_hostname=sni) if tls else sock
    except OSError:
        sock.close()
        raise


def is_listening(address: Address) -> bool:
    try:
        dial(address).close()
    except (ConnectionError, FileNotFoundError):
        return False
    return True


def has_ipv6() -> bool:
    try:
        bind(Address("::1", 0))[0].close()
    except OSError:
        return False
    return True
