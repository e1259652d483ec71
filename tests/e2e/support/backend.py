"""HTTP backends that record every request and answer as a test tells them to."""

import enum
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import closing

import h2.errors

from support.client import Protocol
from support.http1 import Http1Wire
from support.http2 import Http2Wire, Stream
from support.message import Body, Peer, Received, Response
from support.net import Address
from support.server import Server
from support.wait import DEADLINE, wait_until

# The body of a request with this header is not read until `Backend.release` is set.
HOLD = {"x-test-hold": "1"}


class Fault(enum.Enum):
    """What a handler can do instead of answering."""

    HANG = enum.auto()  # Wait for the proxy to give up.
    CLOSE = enum.auto()  # Close the connection.
    RESET = enum.auto()  # HTTP/2: RST_STREAM with INTERNAL_ERROR.
    REFUSE = enum.auto()  # HTTP/2: RST_STREAM with REFUSED_STREAM.


class BodyAbortedError(ConnectionError):
    """Raised by a response body, to close the connection part-way."""


Handler = Callable[[Received], Response | Fault]


def echo(request: Received) -> Response:
    """Returns the body and trailers, streamed unless the request had a length."""
    data = bytes(request.body)
    body: Body = data if "content-length" in request.headers or not data else [data]
    return Response(headers={"x-path": request.path}, body=body, trailers=list(request.trailers))


class Backend(Server):
    """Calls `handler` when a request is complete. Tests may replace the handler at any time."""

    def __init__(
        self,
        address: Address,
        protocol: Protocol = "h1",
        handler: Handler = echo,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.protocol = protocol
        self.handler = handler
        self.requests: list[Received] = []  # Recorded as soon as their headers arrive.
        self.release = threading.Event()
        super().__init__(address, self._serve_http1 if protocol == "h1" else self._serve_http2, tls)

    @property
    def last(self) -> Received:
        return self.requests[-1]

    def wait_for_requests(self, count: int) -> None:
        wait_until(lambda: len(self.requests) >= count, f"{count} requests at the backend")

    def forget(self) -> None:
        """Makes a shared backend ready for the next test."""
        self.handler = echo
        self.requests.clear()
        self.release.clear()

    def close(self) -> None:
        self.release.set()
        super().close()

    def _serve_http1(self, sock: socket.socket, peer: Peer) -> None:
        with closing(Http1Wire(sock)) as wire:
            while True:
                request = wire.read_request_head()
                request.peer = peer
                self.requests.append(request)
                if _is_held(request):
                    self.release.wait(3 * DEADLINE)
                if wire.read_body(request).aborted:
                    return
                answer = self.handler(request)
                if answer is Fault.HANG:
                    wire.read_to_end()
                if isinstance(answer, Fault):
                    return
                wire.send_response(answer, head_only=request.method == "HEAD")

    def _serve_http2(self, sock: socket.socket, peer: Peer) -> None:
        _Http2Session(self, sock, peer).run()


class _Http2Session(Http2Wire):
    def __init__(self, backend: Backend, sock: socket.socket, peer: Peer) -> None:
        super().__init__(sock, client=False)
        self._backend = backend
        self._peer = peer
        self._unanswered: list[Stream] = []

    def on_request(self, stream: Stream) -> None:
        stream.received.peer = self._peer
        stream.paused = _is_held(stream.received)
        self._backend.requests.append(stream.received)
        self._unanswered.append(stream)

    def run(self) -> None:
        while not self.closed:
            self.pump()
            for stream in list(self._unanswered):
                stream.paused &= not self._backend.release.is_set()
                if stream.received.ended:
                    self._unanswered.remove(stream)
                    self._answer(stream)

    def _answer(self, stream: Stream) -> None:
        if self.closed or stream.received.cancelled:
            return
        match self._backend.handler(stream.received):
            case Fault.HANG:
                pass
            case Fault.CLOSE:
                self.closed = True
            case Fault.RESET:
                self.reset(stream, h2.errors.ErrorCodes.INTERNAL_ERROR)
            case Fault.REFUSE:
                self.reset(stream, h2.errors.ErrorCodes.REFUSED_STREAM)
            case Response() as response:
                if stream.received.method == "HEAD":
                    response = Response(response.status, headers=response.fields())
                self.send_message(stream, [(":status", str(response.status))], response)


def _is_held(request: Received) -> bool:
    return HOLD.keys() <= request.headers.names()
