"""HTTP/2 on the h2 library. One thread drives a connection, by calling `pump`."""

import contextlib
import socket
import ssl
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import h2.config
import h2.connection
import h2.errors
import h2.events
import h2.settings

from support.message import KIB, MIB, Headers, Outgoing, Received, Request
from support.wait import DEADLINE, POLL_INTERVAL

DEFAULT_WINDOW = 65535
CONNECTION_WINDOW = 1024 * MIB
TURN_BYTES = 256 * KIB  # How much one stream sends, and a connection reads, in one pump.


class _Connection(h2.connection.H2Connection):
    """h2 takes GOAWAY for the end of the connection, though accepted streams may still finish."""

    def _receive_goaway_frame(self, frame: Any) -> tuple[list[Any], list[h2.events.Event]]:
        event = h2.events.ConnectionTerminated()
        event.error_code = frame.error_code
        event.last_stream_id = frame.last_stream_id
        return [], [event]


@dataclass
class Stream:
    id: int
    received: Received = field(default_factory=Received)
    paused: bool = False  # Withholds this stream's credit, and no other's.
    unprocessed: bool = False  # The peer refused it, so it is safe to send again.
    owed_credit: int = 0
    head_sent: bool = False
    pieces: Iterator[bytes] | None = None  # The rest of the outgoing body.
    unsent: bytes = b""
    trailers: list[tuple[str, str]] = field(default_factory=list)

    @property
    def done(self) -> bool:
        if self.received.aborted or self.received.reset_code is not None:
            return True
        return self.received.complete and self.head_sent and self.pieces is None


class Http2Wire:
    """Either end of a connection. It checks what it receives, and sends whatever it is told to."""

    def __init__(self, sock: socket.socket, client: bool, window: int = MIB) -> None:
        self.sock = sock
        self.streams: dict[int, Stream] = {}
        self.goaway: h2.events.ConnectionTerminated | None = None
        self.closed = False
        self.h2 = _Connection(
            h2.config.H2Configuration(
                client_side=client,
                header_encoding="latin-1",
                validate_outbound_headers=False,
                normalize_outbound_headers=False,
            )
        )
        self.h2.initiate_connection()
        self.h2.update_settings({h2.settings.SettingCodes.INITIAL_WINDOW_SIZE: window})
        self.h2.increment_flow_control_window(CONNECTION_WINDOW - DEFAULT_WINDOW)

    def close(self) -> None:
        self.sock.close()

    def send_message(
        self, stream: Stream, pseudo: Iterable[tuple[str, str]], message: Outgoing
    ) -> None:
        """Queues the headers; `pump` sends the body as flow control allows."""
        stream.trailers = list(Headers(message.trailers))
        empty = message.body == b"" and not stream.trailers
        self.h2.send_headers(stream.id, [*pseudo, *message.fields()], end_stream=empty)
        stream.head_sent = True
        stream.pieces = None if empty else message.pieces()

    def reset(self, stream: Stream, code: int = h2.errors.ErrorCodes.CANCEL) -> None:
        self.h2.reset_stream(stream.id, code)
        stream.received.reset_code = code
        self._abort(stream)

    def flush(self) -> None:
        """Ignores a closed connection: reading finds that out, after any last frames."""
        if data := self.h2.data_to_send():
            self.sock.settimeout(DEADLINE)
            with contextlib.suppress(ConnectionError, ssl.SSLError):
                self.sock.sendall(data)

    def pump(self) -> None:
        """Sends what it can, then handles what arrives within a moment."""
        more_to_send = False
        for stream in list(self.streams.values()):
            self._return_credit(stream)
            more_to_send |= self._send_body(stream)
            if stream.done:
                del self.streams[stream.id]
        self.flush()
        data = self._receive(0 if more_to_send else POLL_INTERVAL)
        if data == b"":
            self.closed = True
            for stream in self.streams.values():
                self._abort(stream)
        elif data:
            for event in self.h2.receive_data(data):
                self._handle(event)

    def pump_until(self, condition: Callable[[], object], what: str) -> None:
        give_up = time.monotonic() + 3 * DEADLINE
        while not condition():
            if self.closed:
                raise ConnectionAbortedError(f"the connection ended before {what}")
            if time.monotonic() > give_up:
                raise TimeoutError(f"waited too long for {what}")
            self.pump()

    def on_request(self, stream: Stream) -> None:
        """A server's hook: a request's headers have arrived."""

    def _receive(self, timeout: float) -> bytes | None:
        self.sock.settimeout(timeout)
        try:
            return self.sock.recv(TURN_BYTES)
        except (TimeoutError, BlockingIOError, ssl.SSLWantReadError):
            return None
        except (ConnectionError, ssl.SSLError):
            return b""

    def _return_credit(self, stream: Stream) -> None:
        if stream.owed_credit and not stream.paused and not stream.received.ended:
            self.h2.increment_flow_control_window(stream.owed_credit, stream.id)
            stream.owed_credit = 0

    def _send_body(self, stream: Stream) -> bool:
        """Returns whether the stream could have sent more."""
        budget = TURN_BYTES
        while stream.pieces is not None and budget > 0:
            piece = stream.unsent or next(stream.pieces, None)
            if piece is None:
                stream.pieces = None
                if stream.trailers:
                    self.h2.send_headers(stream.id, stream.trailers, end_stream=True)
                else:
                    self.h2.end_stream(stream.id)
                break
            window = max(self.h2.local_flow_control_window(stream.id), 0)
            size = min(len(piece), window, self.h2.max_outbound_frame_size)
            stream.unsent = piece[size:]
            if not size:
                break
            self.h2.send_data(stream.id, piece[:size])
            budget -= size
        return budget <= 0

    def _handle(self, event: h2.events.Event) -> None:
        if isinstance(event, h2.events.ConnectionTerminated):
            self.goaway = event
            for stream in self.streams.values():
                if self.h2.config.client_side and stream.id > (event.last_stream_id or 0):
                    stream.unprocessed = True
                    self._abort(stream)
        elif isinstance(event, h2.events.RequestReceived):
            stream = self.streams[event.stream_id] = Stream(event.stream_id)
            _take_head(stream.received, event.headers)
            self.on_request(stream)
        elif known := self.streams.get(getattr(event, "stream_id", 0)):
            self._handle_stream_event(known, event)

    def _handle_stream_event(self, stream: Stream, event: h2.events.Event) -> None:
        message = stream.received
        match event:
            case h2.events.InformationalResponseReceived():
                message.informational.append(int(_as_headers(event.headers)[":status"]))
            case h2.events.ResponseReceived():
                _take_head(message, event.headers)
            case h2.events.DataReceived(flow_controlled_length=length) if length:
                message.add_data(event.data)
                stream.owed_credit += length
                self.h2.increment_flow_control_window(length)
            case h2.events.TrailersReceived():
                message.trailers = _as_headers(event.headers)
            case h2.events.StreamEnded():
                message.complete = True
            case h2.events.StreamReset():
                message.reset_code = event.error_code
                stream.unprocessed |= event.error_code == h2.errors.ErrorCodes.REFUSED_STREAM
                self._abort(stream)

    def _abort(self, stream: Stream) -> None:
        stream.pieces = None
        stream.received.aborted = not stream.received.complete


class Http2Client(Http2Wire):
    def __init__(self, sock: socket.socket, window: int = MIB) -> None:
        super().__init__(sock, client=True, window=window)
        self._scheme = "https" if isinstance(sock, ssl.SSLSocket) else "http"
        self._started: deque[Stream] = deque()

    def start(self, request: Request) -> Stream:
        pseudo = {
            ":method": request.method,
            ":scheme": self._scheme,
            ":authority": request.authority,
            ":path": request.path,
        }
        return self.start_raw(pseudo.items(), request)

    def start_raw(self, leading: Iterable[tuple[str, str]], message: Outgoing) -> Stream:
        """Opens a stream whose headers begin with `leading`, exactly as given."""
        stream = Stream(self.h2.get_next_available_stream_id())
        self.streams[stream.id] = stream
        self._started.append(stream)
        self.send_message(stream, leading, message)
        self.flush()
        return stream

    def finish(self, stream: Stream | None = None) -> Received:
        """Waits for the response on `stream`, by default the oldest, to end or be cut short."""
        awaited = stream or self._started[0]
        self._started = deque(other for other in self._started if other is not awaited)
        self.pump_until(lambda: awaited.received.ended, f"the end of stream {awaited.id}")
        return awaited.received

    def fetch(self, request: Request) -> Received:
        return self.finish(self.start(request))


def _as_headers(fields: Iterable[Any]) -> Headers:
    return Headers((name, value) for name, value in fields)


def _take_head(message: Received, fields: Iterable[Any]) -> None:
    head = _as_headers(fields)
    message.method = head.get(":method") or ""
    message.path = head.get(":path") or ""
    message.authority = head.get(":authority") or ""
    message.status = int(head.get(":status") or 0)
    message.headers = Headers(pair for pair in head if not pair[0].startswith(":"))
