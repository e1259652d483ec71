"""A collector of OpenTelemetry's spans, over gRPC or HTTP."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from support import config
from support.config import Config
from support.message import Received, Response
from support.rig import Rig
from support.wait import wait_until

GRPC_HEAD_SIZE = 5


def decode(message: bytes) -> defaultdict[int, list[Any]]:
    """A protobuf message's values by field number, as integers or bytes."""
    fields: defaultdict[int, list[Any]] = defaultdict(list)
    stream = iter(message)

    def varint(byte: int) -> int:
        return byte if byte < 0x80 else byte & 0x7F | varint(next(stream)) << 7

    for first in stream:
        number, wire_type = divmod(varint(first), 8)
        if wire_type == 0:
            fields[number].append(varint(next(stream)))
            continue
        size = {1: 8, 5: 4}.get(wire_type) or varint(next(stream))
        data = bytes(next(stream) for _ in range(size))
        fields[number].append(data if wire_type == 2 else int.from_bytes(data, "little"))
    return fields


def _attributes(pairs: list[bytes]) -> dict[str, str]:
    return {pair[1][0].decode(): decode(pair[2][0])[1][0].decode() for pair in map(decode, pairs)}


@dataclass(frozen=True)
class Span:
    trace_id: str
    id: str
    parent: str
    state: str
    name: str
    kind: str
    start: float
    end: float
    attributes: dict[str, str]
    failed: bool
    resource: dict[str, str]


def _spans_in(request: bytes) -> list[Span]:
    return [
        Span(
            trace_id=span[1][0].hex(),
            id=span[2][0].hex(),
            parent=b"".join(span[4]).hex(),
            state=b"".join(span[3]).decode(),
            name=span[5][0].decode(),
            kind={2: "SERVER", 3: "CLIENT"}[span[6][0]],
            start=span[7][0] / 1e9,
            end=span[8][0] / 1e9,
            attributes=_attributes(span[9]),
            failed=decode(b"".join(span[15]))[3] == [2],
            resource=_attributes(decode(group[1][0])[1]),
        )
        for group in map(decode, decode(request)[1])
        for scope in map(decode, group[2])
        for span in map(decode, scope[2])
    ]


class OtlpCollector:
    def __init__(self, rig: Rig) -> None:
        self.spans: list[Span] = []
        self.backend = rig.backend("h2", self._accept)
        self.cluster = config.cluster(self.backend.address, name="otlp", http=config.speaks("h2"))

    def provider(self, transport: str = "grpc", **fields: Any) -> Config:
        uri = {"uri": "http://collector.test/v1/traces", "cluster": "otlp", "timeout": "10s"}
        service = {
            "grpc": {
                "envoy_grpc": {"cluster_name": "otlp", "authority": "collector.test"},
                "initial_metadata": [{"key": "x-tenant", "value": "blue"}],
            },
            "http": {
                "http_uri": uri,
                "request_headers_to_add": [config.header("x-tenant", "blue")],
            },
        }
        typed = {
            "@type": "type.googleapis.com/envoy.config.trace.v3.OpenTelemetryConfig",
            f"{transport}_service": service[transport],
        }
        return {"name": "envoy.tracers.opentelemetry", "typed_config": typed | fields}

    def trace(self, trace_id: str) -> list[Span]:
        return [span for span in self.spans if span.trace_id == trace_id]

    def wait_for_spans(self, trace_id: str, count: int = 1) -> list[Span]:
        wait_until(lambda: len(self.trace(trace_id)) >= count, f"{count} spans of {trace_id}")
        return self.trace(trace_id)

    def _accept(self, request: Received) -> Response:
        body = bytes(request.body)
        if request.headers["content-type"] != "application/grpc":
            self.spans += _spans_in(body)
            return Response()
        assert int.from_bytes(body[:GRPC_HEAD_SIZE]) == len(body) - GRPC_HEAD_SIZE
        self.spans += _spans_in(body[GRPC_HEAD_SIZE:])
        headers = {"content-type": "application/grpc"}
        return Response(headers=headers, body=bytes(GRPC_HEAD_SIZE), trailers={"grpc-status": "0"})
