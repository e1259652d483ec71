"""Connecting with either version of HTTP."""

import ssl
from contextlib import closing
from typing import Literal

from support.http1 import Http1Client
from support.http2 import Http2Client
from support.message import Received, Request
from support.net import Address, dial

Protocol = Literal["h1", "h2"]
Client = Http1Client | Http2Client

PROTOCOLS: list[Protocol] = ["h1", "h2"]
ALPN = {"h1": "http/1.1", "h2": "h2"}


def connect(
    address: Address,
    protocol: Protocol = "h1",
    tls: ssl.SSLContext | None = None,
    sni: str | None = None,
) -> Client:
    sock = dial(address, tls, sni)
    return Http1Client(sock) if protocol == "h1" else Http2Client(sock)


def fetch(
    address: Address,
    request: Request,
    protocol: Protocol = "h1",
    tls: ssl.SSLContext | None = None,
    sni: str | None = None,
) -> Received:
    """One request on a connection of its own."""
    with closing(connect(address, protocol, tls, sni)) as client:
        return client.fetch(request)
