"""WebSocket servers and clients from the `websockets` library, and raw HTTP/2 tunnels."""

import contextlib
import threading
from collections import deque
from collections.abc import Iterator
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect
from websockets.sync.server import ServerConnection, serve

from support.http2 import Http2Client
from support.message import Request
from support.net import Address, bind, dial
from support.wait import DEADLINE


class WebSocketEcho:
    """Takes the first subprotocol offered. The message "quit" closes with code 4000."""

    def __init__(self, address: Address) -> None:
        self.connections: list[ServerConnection] = []
        sock, self.address = bind(address)
        sock.listen()
        self._server = serve(
            self._echo,
            sock=sock,
            max_size=None,
            select_subprotocol=lambda _, offered: next(iter(offered), None),
        )
        self._thread = threading.Thread(target=self._server.serve_forever, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.shutdown()
        self._thread.join(DEADLINE)

    def _echo(self, connection: ServerConnection) -> None:
        self.connections.append(connection)
        with contextlib.suppress(ConnectionClosed):
            for message in connection:
                if message == "quit":
                    connection.close(4000, "as asked")
                else:
                    connection.send(message)


@contextlib.contextmanager
def websocket(address: Address, path: str = "/", **options: Any) -> Iterator[ClientConnection]:
    uri = f"ws://proxy.test{path}"
    with connect(
        uri, sock=dial(address), max_size=None, open_timeout=DEADLINE, **options
    ) as client:
        yield client


class Http2Tunnel:
    """A CONNECT stream whose response headers have arrived."""

    def __init__(self, client: Http2Client, pseudo: dict[str, str]) -> None:
        self._client = client
        self._outbox: deque[bytes | None] = deque()
        leading = {":method": "CONNECT", **pseudo}.items()
        self.received = client.start_raw(leading, Request(body=self._pieces())).received
        client.pump_until(lambda: self.received.status or self.received.ended, "the response")

    def exchange(self, data: bytes, reply_size: int) -> bytes:
        start = len(self.received.body)
        self._outbox.append(data)
        self._client.pump_until(lambda: len(self.received.body) >= start + reply_size, "the reply")
        return bytes(self.received.body[start:])

    def finish(self) -> None:
        """Ends this side of the stream, and waits for the other to end."""
        self._outbox.append(None)
        self._client.pump_until(lambda: self.received.ended, "the end of the tunnel")

    def _pieces(self) -> Iterator[bytes]:
        while (piece := self._outbox.popleft() if self._outbox else b"") is not None:
            yield piece
