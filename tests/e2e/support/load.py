"""Steady load on long-lived HTTP/1.1 and HTTP/2 connections, with every outcome recorded."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Self

from support.client import Protocol
from support.http1 import Http1Client
from support.http2 import Http2Client, Stream
from support.message import Received, Request
from support.net import dial
from support.site import Site
from support.wait import wait_until


@dataclass(frozen=True)
class Exchange:
    protocol: Protocol
    request: Request
    response: Received


def numbered_post(number: int) -> Request:
    """A request that no other could be mistaken for. Every other one is streamed."""
    body = b"%d," % number * (number % 500 + 1)
    return Request("POST", f"/{number}", body=body if number % 2 else [body])


class Load:
    """Runs while its `with` block does.

    It reconnects only when told to, by `connection: close` or GOAWAY, and resends only streams that
    the proxy says it did not process. Anything else but a complete 200 is a failure.
    """

    def __init__(
        self,
        site: Site,
        http1: int = 2,
        http2: int = 2,
        streams: int = 4,
        make_request: Callable[[int], Request] = numbered_post,
    ) -> None:
        self.exchanges: list[Exchange] = []
        self.failures: list[str] = []
        self.connections: list[Protocol] = []  # One entry for each connection made.
        self._site = site
        self._streams = streams
        self._make_request = make_request
        self._numbers = itertools.count()
        self._stopping = threading.Event()
        self._completed: Counter[threading.Thread] = Counter()
        sessions = [self._http1_session] * http1 + [self._http2_session] * http2
        self._threads = [
            threading.Thread(target=self._run, args=(session,), daemon=True) for session in sessions
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def advance(self, responses: int = 10) -> None:
        """Waits until every client has had that many more responses, with no failure so far."""
        goals = {thread: self._completed[thread] + responses for thread in self._threads}
        wait_until(
            lambda: self.failures or all(self._completed[t] >= goal for t, goal in goals.items()),
            f"{responses} more responses for each client",
        )
        assert not self.failures, self.failures[:10]

    def _run(self, session: Callable[[], None]) -> None:
        try:
            while not self._stopping.is_set():
                session()
        except Exception as error:
            self.failures.append(f"{session.__name__}: {error!r}")

    def _next_request(self) -> Request:
        return self._make_request(next(self._numbers))

    def _record(self, protocol: Protocol, request: Request, response: Received) -> None:
        self.exchanges.append(Exchange(protocol, request, response))
        self._completed[threading.current_thread()] += 1
        if response.status != 200 or not response.complete:
            self.failures.append(f"{protocol} {request.path}: {response} {response.body[:200]!r}")

    def _http1_session(self) -> None:
        with closing(Http1Client(dial(self._site.address, self._site.tls))) as client:
            self.connections.append("h1")
            while not self._stopping.is_set():
                request = self._next_request()
                response = client.fetch(request)
                self._record("h1", request, response)
                if response.headers.get("connection") == "close":
                    return

    def _http2_session(self) -> None:
        unsent: list[Request] = []
        while unsent or not self._stopping.is_set():
            with closing(Http2Client(dial(self._site.address, self._site.tls))) as client:
                self.connections.append("h2")
                self._keep_busy(client, unsent)

    def _keep_busy(self, client: Http2Client, unsent: list[Request]) -> None:
        """Keeps streams open until GOAWAY or the end of the load, then finishes them."""
        active: list[tuple[Stream, Request]] = []
        while True:
            while len(active) < self._streams and not (client.goaway or client.closed):
                if self._stopping.is_set() and not unsent:
                    break
                request = unsent.pop() if unsent else self._next_request()
                active.append((client.start(request), request))
            if not active:
                break
            stream, request = active.pop(0)
            response = client.finish(stream)
            if stream.unprocessed:
                unsent.append(request)
            else:
                self._record("h2", request, response)
        if client.goaway and client.goaway.error_code:
            raise ConnectionError(f"GOAWAY with error {client.goaway.error_code}")
        if client.closed and not client.goaway:
            raise ConnectionError("the connection ended without GOAWAY")
