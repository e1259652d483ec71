"""Starts backends and proxies for a test, and stops and judges them afterwards."""

import itertools
import ssl
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import yaml

from support import config
from support.backend import Backend, Handler, echo
from support.certs import Authority
from support.client import ALPN, Protocol
from support.config import Config
from support.http1 import Http1Wire
from support.net import Address, bind, is_listening
from support.program import Program
from support.proxy import Proxy
from support.server import Server
from support.site import Pair, Site
from support.wait import wait_until

LOOPBACK = "127.0.0.1"
UNIX = "unix"


class Rig(ExitStack["bool | None"]):
    def __init__(self, program: Program, authority: Authority) -> None:
        super().__init__()
        self.program = program
        self.authority = authority
        # pytest's own temporary paths can be too long for Unix sockets.
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="mortise-")))
        self._serials = itertools.count()

    def path(self, name: str) -> Path:
        """A new path in the rig's directory."""
        return self.directory / f"{next(self._serials)}-{name}"

    def address(self, host: str = LOOPBACK) -> Address:
        """Reserves an address on `host`, which may be UNIX. Nothing listens there yet."""
        if host == UNIX:
            return Address(str(self.path("socket")))
        reservation, address = bind(Address(host, 0))
        self.enter_context(reservation)
        return address

    def backend(
        self,
        protocol: Protocol = "h1",
        handler: Handler = echo,
        tls: ssl.SSLContext | None = None,
        host: str = LOOPBACK,
    ) -> Backend:
        return self.enter_context(closing(Backend(self.address(host), protocol, handler, tls)))

    def raw_backend(self, script: Callable[[Http1Wire], object]) -> Server:
        """A backend that runs `script` on each connection and then closes it."""

        def run(wire: Http1Wire) -> None:
            with closing(wire):
                script(wire)

        server = Server(self.address(), lambda sock, _peer: run(Http1Wire(sock)))
        return self.enter_context(closing(server))

    def write_config(self, bootstrap: Config) -> Path:
        path = self.path("envoy.yaml")
        path.write_text(yaml.safe_dump(bootstrap, sort_keys=False))
        return path

    def launch(
        self,
        admin: Address,
        args: Sequence[str | Path],
        workers: int = 1,
        env: Mapping[str, str] | None = None,
        ready: bool = True,
    ) -> Proxy:
        """Starts a proxy whose config is named in `args`.

        Waits until it is ready or, with `ready` false, until its admin port listens.
        """
        command = [*self.program.command, "--log-level", "warn", "--concurrency", str(workers)]
        proxy = Proxy([*command, *args], admin, self.path("proxy.log"), env)
        self.enter_context(closing(proxy))
        if ready:
            proxy.wait_until_ready()
        else:
            wait_until(lambda: is_listening(admin), "the admin port")
        return proxy

    def proxy(
        self,
        listeners: Sequence[Config],
        clusters: Sequence[Config] = (),
        args: Sequence[str | Path] = (),
        **launch: Any,
    ) -> Proxy:
        admin = self.address()
        path = self.write_config(config.bootstrap(admin, listeners, clusters))
        return self.launch(admin, ["-c", path, *args], **launch)

    def serve(
        self, manager: Config, *clusters: Config, tls: Config | None = None, **launch: Any
    ) -> Site:
        """A proxy with one listener."""
        address = self.address()
        listener = config.listener(address, config.chain(manager, tls))
        site = Site(self.proxy([listener], clusters, **launch), address)
        return self.enter_context(closing(site))

    def site(
        self,
        manager: Config | None = None,
        pair: Pair | None = None,
        backend: Any = None,
        upstream_options: Config | None = None,
        cluster: Config | None = None,
        **launch: Any,
    ) -> Site:
        """A proxy with one listener and one cluster, named "backend".

        The backend is an echoing one unless another is given, which needs only an `address`.
        `upstream_options` are the cluster's protocol options, and `cluster` holds more fields.
        """
        pair = pair or Pair()
        backend_tls = listener_tls = cluster_tls = None
        if pair.tls:
            backend_tls = self.authority.issue("backend.test").server_context([ALPN[pair.upstream]])
            listener_tls = config.downstream_tls(
                self.authority.issue(LOOPBACK), alpn_protocols=["h2", "http/1.1"]
            )
            cluster_tls = config.upstream_tls(
                sni="backend.test", validation_context=config.trust(self.authority)
            )
        backend = backend or self.backend(pair.upstream, tls=backend_tls)
        http = config.speaks(pair.upstream, **upstream_options or {})
        upstream = config.cluster(backend.address, http=http, tls=cluster_tls, **cluster or {})
        site = self.serve(manager or config.hcm(), upstream, tls=listener_tls, **launch)
        site.pair = pair
        site.backend = backend
        site.tls = self.authority.client_context([ALPN[pair.downstream]]) if pair.tls else None
        return site
