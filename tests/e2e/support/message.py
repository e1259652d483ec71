"""HTTP messages, whatever the version: those to send, and those that arrived."""

import random
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from support.wait import POLL_INTERVAL

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB

Fields = Mapping[str, str] | Iterable[tuple[str, str]]

# Bytes are sent with a content-length. Pieces are streamed; an empty one means "nothing yet".
Body = bytes | Iterable[bytes]


class Headers:
    """Header fields in order, with repeats, under lower-case names."""

    def __init__(self, fields: Fields = ()) -> None:
        pairs = fields.items() if isinstance(fields, Mapping) else fields
        self._pairs = [(name.lower(), value) for name, value in pairs]

    def get_all(self, name: str) -> list[str]:
        return [value for key, value in self._pairs if key == name]

    def get(self, name: str) -> str | None:
        """The field's value, with repeats joined by commas."""
        return ",".join(self.get_all(name)) if name in self else None

    def names(self) -> set[str]:
        return {name for name, _ in self._pairs}

    def __getitem__(self, name: str) -> str:
        value = self.get(name)
        if value is None:
            raise KeyError(f"no {name} in {self}")
        return value

    def __contains__(self, name: str) -> bool:
        return name in self.names()

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._pairs)

    def __repr__(self) -> str:
        return f"Headers({self._pairs})"


@dataclass(kw_only=True)
class Outgoing:
    headers: Fields = ()
    body: Body = b""
    trailers: Fields = ()

    def pieces(self) -> Iterator[bytes]:
        return iter([self.body] if isinstance(self.body, bytes) else self.body)

    def fields(self) -> list[tuple[str, str]]:
        """The headers, with a content-length where the body's length is known."""
        headers = Headers(self.headers)
        sized = isinstance(self.body, bytes) and self.body and not list(self.trailers)
        if sized and "content-length" not in headers:
            return [*headers, ("content-length", str(sum(map(len, self.pieces()))))]
        return list(headers)


@dataclass
class Request(Outgoing):
    method: str = "GET"
    path: str = "/"
    authority: str = "proxy.test"


@dataclass
class Response(Outgoing):
    status: int = 200


@dataclass
class Digest:
    """Stands for a body too large to keep."""

    size: int = 0
    crc: int = 0

    def update(self, data: bytes) -> None:
        self.size += len(data)
        self.crc = zlib.crc32(data, self.crc)

    @classmethod
    def of(cls, pieces: Iterable[bytes]) -> "Digest":
        digest = cls()
        for piece in pieces:
            digest.update(piece)
        return digest


@dataclass
class Peer:
    """One connection that a backend accepted."""

    sni: str | None = None
    alpn: str | None = None
    names: list[str] = field(default_factory=list)
    closed: bool = False


@dataclass
class Received:
    """A request or a response, filled in as it arrives."""

    KEPT_BYTES = 8 * MIB

    method: str = ""
    path: str = ""
    authority: str = ""
    status: int = 0
    informational: list[int] = field(default_factory=list)
    headers: Headers = field(default_factory=Headers)
    body: bytearray = field(default_factory=bytearray, repr=False)  # The first KEPT_BYTES.
    digest: Digest = field(default_factory=Digest)  # The whole body.
    trailers: Headers = field(default_factory=Headers)
    complete: bool = False
    aborted: bool = False  # The stream or connection ended before the message did.
    reset_code: int | None = None  # From HTTP/2's RST_STREAM.
    peer: Peer = field(default_factory=Peer)

    @property
    def text(self) -> str:
        return self.body.decode()

    @property
    def ended(self) -> bool:
        return self.complete or self.aborted

    @property
    def cancelled(self) -> bool:
        """Whether a request that a backend has not answered can no longer be answered."""
        return self.reset_code is not None or self.peer.closed

    def add_data(self, data: bytes) -> None:
        self.digest.update(data)
        self.body += data[: self.KEPT_BYTES - len(self.body)]


class Payload:
    """A streamed body of seeded noise, which counts how much of it the sender has taken."""

    # A prime, so that the pattern lines up with no buffer and misplaced blocks change the digest.
    PIECE_SIZE = 262139

    def __init__(self, size: int) -> None:
        self.size = size
        self.taken = 0

    def __iter__(self) -> Iterator[bytes]:
        noise = random.Random(self.size).randbytes(self.PIECE_SIZE)
        for offset in range(0, self.size, self.PIECE_SIZE):
            piece = noise[: self.size - offset]
            self.taken = offset + len(piece)
            yield piece

    def digest(self) -> Digest:
        return Digest.of(Payload(self.size))


def gated(before: bytes, gate: threading.Event, after: bytes) -> Iterator[bytes]:
    """A body that stops in the middle until `gate` is set."""
    yield before
    while not gate.wait(POLL_INTERVAL):
        yield b""
    yield after
