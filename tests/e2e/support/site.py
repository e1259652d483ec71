"""The commonest set-up: one listener in front of one backend."""

import ssl
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any

from support import client
from support.client import PROTOCOLS, Client, Protocol
from support.message import Received, Request
from support.net import Address
from support.proxy import Proxy


@dataclass(frozen=True)
class Pair:
    """The protocols on the two sides of the proxy. `tls` is for both sides."""

    downstream: Protocol = "h1"
    upstream: Protocol = "h1"
    tls: bool = False

    def __str__(self) -> str:
        return f"{self.downstream}-{self.upstream}" + ("-tls" if self.tls else "")


PLAIN_PAIRS = [Pair(down, up) for down in PROTOCOLS for up in PROTOCOLS]
ALL_PAIRS = PLAIN_PAIRS + [Pair(down, up, tls=True) for down in PROTOCOLS for up in PROTOCOLS]


@dataclass
class Site:
    """A proxy's listener, with what a client needs to reach it."""

    proxy: Proxy
    address: Address
    pair: Pair = field(default_factory=Pair)
    tls: ssl.SSLContext | None = None
    backend: Any = None
    _clients: ExitStack = field(default_factory=ExitStack)

    def connect(self, protocol: Protocol | None = None) -> Client:
        """A connection that stays open until `close`."""
        connection = client.connect(self.address, protocol or self.pair.downstream, self.tls)
        return self._clients.enter_context(closing(connection))

    def fetch(self, request: Request, protocol: Protocol | None = None) -> Received:
        return client.fetch(self.address, request, protocol or self.pair.downstream, self.tls)

    def get(self, path: str = "/", **fields: Any) -> Received:
        return self.fetch(Request("GET", path, **fields))

    def forwarded(self, path: str = "/", **fields: Any) -> Received:
        """Sends a GET, which must succeed, and returns it as the backend saw it."""
        response = self.get(path, **fields)
        assert response.status == 200, (response, response.text)
        seen: Received = self.backend.last
        return seen

    def close(self) -> None:
        self._clients.close()

    def fresh(self) -> "Site":
        """Makes a shared site ready for the next test."""
        self.close()
        self.backend.forget()
        return self
