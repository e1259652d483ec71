"""HTTP/1.1 over a blocking socket. It reads strictly, so that sloppy output fails a test."""

import re
import socket
from collections import deque
from collections.abc import Iterable

from support.message import KIB, Headers, Outgoing, Received, Request, Response

REQUEST_LINE = re.compile(r"([A-Z-]+) (\S+) HTTP/1\.1")
STATUS_LINE = re.compile(r"HTTP/1\.[01] (\d{3}) .*")
FIELD_LINE = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([^\r\n\0]*?)[ \t]*")
CHUNK_LINE = re.compile(r"[0-9a-fA-F]+")
READ_SIZE = 256 * KIB


class MalformedError(Exception):
    """The peer sent something that is not HTTP/1.1."""


class Http1Wire:
    """Either end of a connection. An early end of input raises ConnectionError."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock
        self._reader = sock.makefile("rb")

    def close(self) -> None:
        self._reader.close()
        self.sock.close()

    def send(self, data: bytes) -> None:
        self.sock.sendall(data)

    def send_request(self, request: Request) -> None:
        line = f"{request.method} {request.path} HTTP/1.1"
        self._send(line, [("host", request.authority), *request.fields()], request)

    def send_response(self, response: Response, head_only: bool = False) -> None:
        line = f"HTTP/1.1 {response.status} Status"
        fields = response.fields()
        if head_only or response.status in (204, 304):
            self.send(_encode_lines(line, fields))
            return
        if response.body == b"" and not list(response.trailers):
            fields.append(("content-length", "0"))
        self._send(line, fields, response)

    def read_request_head(self) -> Received:
        method, path = self._read_line_like(REQUEST_LINE).groups()
        headers = self._read_fields()
        return Received(method, path, headers.get("host") or "", headers=headers)

    def read_response_head(self) -> Received:
        status = int(self._read_line_like(STATUS_LINE)[1])
        return Received(status=status, headers=self._read_fields())

    def read_request(self) -> Received:
        return self.read_body(self.read_request_head())

    def read_body(self, message: Received) -> Received:
        """Reads the rest of `message`, and marks it complete or aborted."""
        length = message.headers.get("content-length")
        coding = message.headers.get("transfer-encoding")
        if coding is not None and (length is not None or coding != "chunked"):
            raise MalformedError(f"ambiguous framing: {message.headers}")
        try:
            if coding:
                self._read_chunks(message)
            elif length is not None:
                self._read_data(message, int(length))
            elif message.status:
                message.add_data(self.read_to_end())
            message.complete = True
        except ConnectionError:
            message.aborted = True
        return message

    def read_exactly(self, size: int) -> bytes:
        return self._reader.read(size)

    def read_to_end(self) -> bytes:
        """Waits for the peer to close, and returns whatever it sent first."""
        data = b""
        try:
            while piece := self._reader.read1(READ_SIZE):
                data += piece
        except ConnectionResetError:
            pass
        return data

    def _send(self, line: str, fields: list[tuple[str, str]], message: Outgoing) -> None:
        trailers = list(Headers(message.trailers))
        chunked = "content-length" not in Headers(fields) and (message.body != b"" or trailers)
        if chunked:
            fields = [*fields, ("transfer-encoding", "chunked")]
        self.send(_encode_lines(line, fields))
        for piece in message.pieces():
            if piece:
                self.send(b"%x\r\n%b\r\n" % (len(piece), piece) if chunked else piece)
        if chunked:
            self.send(_encode_lines("0", trailers))

    def _read_line(self) -> str:
        line = self._reader.readline()
        if not line.endswith(b"\n"):
            raise ConnectionAbortedError(f"the connection ended after {line!r}")
        if not line.endswith(b"\r\n"):
            raise MalformedError(f"no CR in {line!r}")
        return line[:-2].decode("latin-1")

    def _read_line_like(self, pattern: re.Pattern[str]) -> re.Match[str]:
        return _match(pattern, self._read_line())

    def _read_fields(self) -> Headers:
        matches = [_match(FIELD_LINE, line) for line in iter(self._read_line, "")]
        return Headers((match[1], match[2]) for match in matches)

    def _read_chunks(self, message: Received) -> None:
        while size := int(self._read_line_like(CHUNK_LINE)[0], 16):
            self._read_data(message, size)
            if excess := self._read_line():
                raise MalformedError(f"a chunk overran its size by {excess!r}")
        message.trailers = self._read_fields()

    def _read_data(self, message: Received, size: int) -> None:
        while size:
            data = self._reader.read1(min(size, READ_SIZE))
            if not data:
                raise ConnectionAbortedError(f"the connection ended {size} bytes early")
            message.add_data(data)
            size -= len(data)


class Http1Client(Http1Wire):
    def __init__(self, sock: socket.socket) -> None:
        super().__init__(sock)
        self._methods: deque[str] = deque()

    def start(self, request: Request) -> None:
        """Sends a request. Starting several before finishing any pipelines them."""
        self._methods.append(request.method)
        self.send_request(request)

    def finish(self) -> Received:
        """Reads the next final response, also for a request that was sent as raw bytes."""
        method = self._methods.popleft() if self._methods else "GET"
        informational = []
        while (response := self.read_response_head()).status < 200:
            informational.append(response.status)
        response.informational = informational
        if method == "HEAD" or response.status in (204, 304):
            response.complete = True
            return response
        return self.read_body(response)

    def fetch(self, request: Request) -> Received:
        self.start(request)
        return self.finish()


def _encode_lines(first: str, fields: Iterable[tuple[str, str]]) -> bytes:
    lines = [first, *(f"{name}: {value}" for name, value in fields), "", ""]
    return "\r\n".join(lines).encode("latin-1")


def _match(pattern: re.Pattern[str], line: str) -> re.Match[str]:
    match = pattern.fullmatch(line)
    if not match:
        raise MalformedError(f"{line!r} does not match {pattern.pattern}")
    return match
