"""HTTP/2 frame by frame, for what the h2 library hides or refuses to send."""

import contextlib
import socket
from collections.abc import Iterator
from typing import Any, TypeVar

import hpack
from hyperframe.frame import Frame, GoAwayFrame, HeadersFrame, SettingsFrame

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
FRAME_HEADER_SIZE = 9

F = TypeVar("F", bound=Frame)


class FrameWire:
    """Either end of a connection. It acknowledges settings, and answers nothing else."""

    def __init__(self, sock: socket.socket, client: bool = True) -> None:
        self.sock = sock
        self._reader = sock.makefile("rb")
        self._encoder = hpack.Encoder()
        if client:
            sock.sendall(PREFACE)
        else:
            self._reader.read(len(PREFACE))
        self.send(SettingsFrame(0))

    def close(self) -> None:
        self._reader.close()
        self.sock.close()

    def send(self, *frames: Frame) -> None:
        """Writes the frames at once. Ignores a closed connection: reading finds that out."""
        with contextlib.suppress(ConnectionError):
            self.sock.sendall(b"".join(frame.serialize() for frame in frames))

    def headers(self, stream_id: int, fields: dict[str, str], end: bool = True) -> HeadersFrame:
        flags = ["END_HEADERS", "END_STREAM"] if end else ["END_HEADERS"]
        return HeadersFrame(stream_id, self._encoder.encode(fields.items()), flags=flags)

    def request(self, stream_id: int, path: str = "/", end: bool = True) -> HeadersFrame:
        method = "GET" if end else "POST"
        fields = {":method": method, ":scheme": "http", ":authority": "proxy.test", ":path": path}
        return self.headers(stream_id, fields, end)

    def frames(self) -> Iterator[Any]:
        """Yields what arrives, until the peer closes."""
        with contextlib.suppress(ConnectionError):
            while len(head := self._reader.read(FRAME_HEADER_SIZE)) == FRAME_HEADER_SIZE:
                frame, length = Frame.parse_frame_header(memoryview(head))
                if len(payload := self._reader.read(length)) < length:
                    return
                frame.parse_body(memoryview(payload))
                if isinstance(frame, SettingsFrame) and "ACK" not in frame.flags:
                    self.send(SettingsFrame(0, flags=["ACK"]))
                yield frame

    def expect(self, kind: type[F]) -> F:
        """Skips to the next frame of this kind."""
        for frame in self.frames():
            if isinstance(frame, kind):
                return frame
        raise ConnectionAbortedError(f"the connection ended before a {kind.__name__}")

    def goaways(self) -> list[tuple[int, int]]:
        """Waits for the peer to close, and returns each GOAWAY's last stream and error code."""
        found = [frame for frame in self.frames() if isinstance(frame, GoAwayFrame)]
        return [(frame.last_stream_id, frame.error_code) for frame in found]
