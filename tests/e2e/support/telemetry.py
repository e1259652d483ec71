"""Receivers of spans and of statsd metrics."""

import json
import socket
from typing import Any

from support import config
from support.config import Config
from support.message import KIB, Response
from support.net import Address
from support.rig import LOOPBACK, Rig
from support.wait import POLL_INTERVAL, wait_until


class ZipkinCollector:
    ENDPOINT = "/api/v2/spans"

    def __init__(self, rig: Rig) -> None:
        self.backend = rig.backend(handler=lambda _: Response(202))
        self.cluster = config.cluster(self.backend.address, name="zipkin")

    def provider(self, **fields: Any) -> Config:
        typed = {
            "@type": "type.googleapis.com/envoy.config.trace.v3.ZipkinConfig",
            "collector_cluster": "zipkin",
            "collector_endpoint": self.ENDPOINT,
            "collector_endpoint_version": "HTTP_JSON",
        }
        return {"name": "envoy.tracers.zipkin", "typed_config": typed | fields}

    def spans(self, trace_id: str) -> list[Any]:
        batches = [json.loads(seen.body) for seen in self.backend.requests if seen.complete]
        return [span for batch in batches for span in batch if span["traceId"] == trace_id]

    def wait_for_spans(self, trace_id: str, count: int = 1) -> list[Any]:
        wait_until(lambda: len(self.spans(trace_id)) >= count, f"{count} spans of {trace_id}")
        return self.spans(trace_id)


class StatsdReceiver:
    """Collects the lines of UDP datagrams, for as long as a test is waiting for one."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._sock = socket.socket(type=socket.SOCK_DGRAM)
        self._sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096 * KIB)
        self._sock.bind((LOOPBACK, 0))
        self._sock.settimeout(POLL_INTERVAL)
        self.address = Address(*self._sock.getsockname())

    def close(self) -> None:
        self._sock.close()

    def values(self, name: str, kind: str) -> list[float]:
        """What has arrived for a metric of kind "c", "g" or "ms"."""
        self._receive()
        start, end = f"{name}:", f"|{kind}"
        found = [line for line in self.lines if line.startswith(start) and line.endswith(end)]
        return [float(line[len(start) : -len(end)]) for line in found]

    def _receive(self) -> None:
        for _ in range(10_000):
            try:
                self.lines += self._sock.recv(64 * KIB).decode().splitlines()
            except TimeoutError:
                return
