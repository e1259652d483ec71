"""The kinds of work that are timed. To add one, append it to ROWS."""

from dataclasses import dataclass
from typing import Literal

Protocol = Literal["h1", "h2"]

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    client: Protocol
    backend: Protocol
    connections: int
    streams: int = 1
    """Requests in flight on each connection."""
    tls: bool = False
    """TLS between client and proxy. The backend is always plaintext."""
    body_size: int = KIB
    tuned: bool = True
    """False leaves Envoy's settings at their defaults, and so has only Mortise and Envoy run."""
    logged: bool = False
    """Each request goes to a file, in the default format. Only for a row that is not tuned."""
    traced: bool = False
    """Each request's span goes to a Zipkin collector. Only for a row that is not tuned."""
    balancer: str = ""
    """An lb_policy. Requests carry no key, so one that hashes gets a random number."""
    hosts: int = 1
    """Loopback addresses, all of one backend."""
    routes: int = 1
    """Requests match the last."""
    clusters: int = 1
    tcp: bool = False
    """The proxy passes bytes on without reading them."""

    @property
    def is_common(self) -> bool:
        """Whether the harness can configure any proxy for it."""
        return self.tuned and not self.balancer and self.routes == 1 and not self.tcp

    @property
    def in_flight(self) -> int:
        return self.connections * self.streams

    @property
    def large_body(self) -> bool:
        return self.body_size > 64 * KIB


ROWS = (
    Row("h1-h1", "h1 → h1", "h1", "h1", connections=256),
    Row("h1-h1-defaults", "h1 → h1, default settings", "h1", "h1", connections=256, tuned=False),
    Row("h1-h1-log", "h1 → h1, access log", "h1", "h1", connections=256, tuned=False, logged=True),
    Row("h1-h1-zipkin", "h1 → h1, Zipkin", "h1", "h1", connections=256, tuned=False, traced=True),
    Row("h2-h1", "h2 → h1", "h2", "h1", connections=8, streams=32),
    Row("h2-h2", "h2 → h2", "h2", "h2", connections=8, streams=32),
    Row("tls-h1-h1", "TLS h1 → h1", "h1", "h1", connections=64, tls=True),
    Row("tls-h2-h1", "TLS h2 → h1", "h2", "h1", connections=8, streams=32, tls=True),
    Row("h1-h1-1mib", "h1 → h1, 1 MiB", "h1", "h1", connections=8, body_size=MIB),
    Row("tcp", "TCP", "h1", "h1", connections=256, tcp=True),
    Row("routes-10000", "h1 → h1, 10,000 routes", "h1", "h1", connections=256, routes=10_000),
    *(
        Row(
            f"lb-{name}-{hosts}",
            f"{name}, {hosts:,} hosts",
            "h1",
            "h1",
            connections=64,
            balancer=name.upper(),
            hosts=hosts,
        )
        for name in ("round_robin", "least_request", "random", "ring_hash", "maglev")
        for hosts in (10, 10_000)
    ),
)
