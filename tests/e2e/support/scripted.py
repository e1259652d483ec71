"""Driving tests/plugins/scripted, whose source gives the language of the scripts."""

import itertools
import re
from dataclasses import replace

from support import config
from support.config import Config
from support.message import KIB, Headers, Received, Request
from support.plugins import PluginDirectory, built, http_filter, serve
from support.rig import Rig
from support.site import Pair, Site
from support.wait import wait_until

BUFFER_LIMIT = 64 * KIB

_serials = itertools.count()


def filters() -> list[Config]:
    return [*(http_filter("scripted", name, name=name) for name in "ab"), config.router()]


def scripted_site(rig: Rig, pair: Pair, *clusters: Config, **manager: object) -> Site:
    """A site with two scripted filters, "a" and then "b"."""
    backend = rig.backend(pair.upstream)
    limit = {"per_connection_buffer_limit_bytes": BUFFER_LIMIT}
    http = config.speaks(pair.upstream, **_options(pair.upstream))
    codecs = {"http_protocol_options": _options("h1"), "http2_protocol_options": _options("h2")}
    site = serve(
        rig,
        config.hcm(filters=filters(), **codecs, **manager),
        [config.cluster(backend.address, http=http), *clusters],
        limit,
        args=PluginDirectory(rig, scripted=built("scripted")).args,
    )
    site.pair = pair
    site.backend = backend
    return site


def _options(protocol: str) -> Config:
    if protocol == "h1":
        return {"enable_trailers": True}
    return {"initial_stream_window_size": BUFFER_LIMIT}


class Play:
    """One request, with a script for each filter, and what the filters then report."""

    def __init__(self, site: Site, request: Request | None = None, **scripts: str) -> None:
        self._site = site
        self._id = str(next(_serials))
        request = request or Request()
        orders = [(f"x-script-{name}", script) for name, script in scripts.items()]
        headers = [*Headers(request.headers), ("x-trace", self._id), *orders]
        self.request = replace(request, headers=headers)

    def fetch(self) -> Received:
        return self._site.fetch(self.request)

    def so_far(self) -> list[str]:
        """Lines such as "a request.headers". Repeats of an event appear once."""
        return re.findall(rf"trace {self._id} (.*)", self._site.proxy.log)

    def wait_for(self, line: str) -> None:
        wait_until(lambda: line in self.so_far(), line)

    def trace(self, name: str = "") -> list[str]:
        """Once the stream is over, all the lines, or one filter's without its name."""
        self.wait_for("b finish")
        lines = self.so_far()
        assert not [line for line in lines if "unknown action" in line]
        return [line[2:] for line in lines if line[0] == name] if name else lines
