"""200 reloads of every plugin, under load, with slow streams and callouts in flight.

Run it with -rP to see the figures.
"""

import re
import threading
from collections import defaultdict, deque
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from support import config
from support.backend import echo
from support.client import PROTOCOLS
from support.load import Load, numbered_post
from support.message import KIB, Request, Response, gated
from support.plugins import (
    PluginDirectory,
    actions,
    http_filter,
    marker,
    serve,
    version,
    wait_until_drained,
)
from support.program import SANITIZED
from support.wait import DEADLINE, wait_until

pytestmark = pytest.mark.plugins

RELOADS = 200
# Enough for the free lists and the allocator's arenas to reach their working size. Under a
# sanitizer memory is not measured.
WARM_UP = 4 if SANITIZED else 30


@dataclass(frozen=True)
class Footprint:
    resident_kib: int
    mappings: int
    file_mappings: int
    descriptors: int

    @classmethod
    def of(cls, proxy):
        process = Path(f"/proc/{proxy.process.pid}")

        def count_descriptors():
            proxy.admin("/ready")
            return len(list((process / "fd").iterdir()))

        # The admin interface closes a finished connection when it accepts a later one, so a single
        # count can include a few of those.
        descriptors = min(count_descriptors() for _ in range(50))
        maps = (process / "maps").read_text().splitlines()
        return cls(
            int(re.findall(r"VmRSS:\s+(\d+)", (process / "status").read_text())[0]),
            len(maps),
            sum(" /" in line for line in maps),
            descriptors,
        )


def mixed_request(number):
    """To either kind of backend, and every third with a callout."""
    request = numbered_post(number)
    headers = {"x-order": "call"} if number % 3 == 0 else {}
    return replace(request, path=f"/{PROTOCOLS[number // 2 % 2]}{request.path}", headers=headers)


def assert_one_version(request, response):
    """Returns the version. The marker signs both heads, the callout's end and the body's end."""
    signed = response.headers["marker"]
    marks = 2 if "x-order" in dict(request.headers) else 1
    assert (response.status, response.complete) == (200, True)
    assert response.headers["x-request-marks"] == ",".join([signed] * marks)
    assert response.headers["x-mutated"] == "yes"
    assert response.body == b"".join(request.pieces()) + signed.encode()
    return signed


class Soak:
    def __init__(self, rig):
        self.reloads = 0
        self.slow_streams = 0
        self._gates = defaultdict(threading.Event)
        self._slow = deque()
        self._directory = PluginDirectory(rig, marker=marker("v0"))
        self._backends = [rig.backend(protocol, self._answer) for protocol in PROTOCOLS]
        self._callouts = rig.backend("h1", self._answer_callout)
        clusters = [
            config.cluster(backend.address, name=protocol, http=config.speaks(protocol))
            for protocol, backend in zip(PROTOCOLS, self._backends, strict=True)
        ]
        clusters.append(config.cluster(self._callouts.address, name="callouts"))
        filters = [
            config.header_mutation("mutate", response=[config.append("x-mutated", "yes")]),
            http_filter("marker", sign_body=True),
            config.router(),
        ]
        routes = [config.route("/h2", "h2"), config.route("/", "h1")]
        manager = config.hcm(*routes, filters=filters, drain_timeout="0.2s")
        inspector = {"listener_filters": [config.tls_inspector()]}
        self.site = serve(rig, manager, clusters, inspector, args=self._directory.args, workers=2)
        self._plugins = self.site.proxy.plugins()

    def reload(self):
        self.reloads += 1
        self._directory.put("marker", marker(f"v{self.reloads}"))
        assert actions(self.site.proxy.reload("force")) == dict.fromkeys(self._plugins, "reloaded")
        assert version(self.site) == f"v{self.reloads}"

    def run(self, reloads):
        """Returns the load's exchanges, which have been checked."""
        with Load(self.site, make_request=mixed_request) as load:
            for _ in range(reloads):
                self._start_slow_stream()
                self.reload()
                self._advance_slow_streams(keep=3)
                load.advance(2)
            self._advance_slow_streams(keep=0)
        assert load.failures == []
        assert load.connections.count("h1") == 2
        for exchange in load.exchanges:
            assert_one_version(exchange.request, exchange.response)
        return load.exchanges

    def settle(self):
        """Ends every connection, and waits until the proxy is idle."""
        self.site.close()
        for backend in [*self._backends, self._callouts]:
            backend.hang_up()
        proxy = self.site.proxy
        active = [name for name in proxy.stats() if name.endswith("_active")]
        active.remove("listener_manager.total_listeners_active")
        proxy.wait_for_stats(dict.fromkeys(active, 0) | {"marker.configs": 1})
        wait_until_drained(proxy)

    def _start_slow_stream(self):
        """Its callout spans two reloads, and its response's body two more."""
        path = f"/{PROTOCOLS[self.reloads // 2 % 2]}/slow/{self.reloads}"
        request = Request("POST", path, headers={"x-order": "call"}, body=b"slow body")
        client = self.site.connect(PROTOCOLS[self.reloads % 2])
        gates = self._gates["callout", path], self._gates["body", path]
        client.start(request)

        def has_called():
            if hasattr(client, "pump"):
                client.pump()
            return any(call.path == path for call in self._callouts.requests[-100:])

        wait_until(has_called, "the callout")
        self._slow.append((client, request, gates, f"v{self.reloads}"))

    def _advance_slow_streams(self, keep):
        for _, _, (callout, _), _ in list(self._slow)[: -1 if keep else None]:
            callout.set()
        while len(self._slow) > keep:
            client, request, (_, body), began_with = self._slow.popleft()
            body.set()
            assert assert_one_version(request, client.finish()) == began_with
            client.close()
            self.slow_streams += 1

    def _answer_callout(self, call):
        if "/slow/" in call.path:
            self._gates["callout", call.path].wait(DEADLINE)
        return Response()

    def _answer(self, request):
        response = echo(request)
        response.headers = {"x-request-marks": request.headers["marker"]}
        if "/slow/" in request.path:
            response.body = gated(b"slow ", self._gates["body", request.path], b"body")
        return response


@pytest.mark.timeout(900)  # Sanitizers make it several times slower.
@pytest.mark.parametrize("reloads", [10, pytest.param(RELOADS, marks=pytest.mark.large)])
def test_soak(rig, reloads):
    soak = Soak(rig)
    soak.run(WARM_UP)
    soak.settle()
    before = Footprint.of(soak.site.proxy)

    exchanges = soak.run(reloads)
    soak.settle()
    after = Footprint.of(soak.site.proxy)

    print(f"{len(exchanges)} requests, {soak.slow_streams - WARM_UP} slow streams")
    print(f"before: {before}\nafter:  {after}")
    assert {exchange.protocol for exchange in exchanges} == set(PROTOCOLS)
    assert {plugin["generation"] for plugin in soak.site.proxy.plugins().values()} == {
        1 + WARM_UP + reloads
    }
    assert after.descriptors == before.descriptors
    assert after.file_mappings == before.file_mappings
    if not SANITIZED:
        # Admin threads that overlap leave four mappings each, and workers keep as many spare
        # buffers as their busiest moment needed. The next test measures without that noise.
        assert after.mappings <= before.mappings + 16
        assert after.resident_kib <= before.resident_kib + 8 * KIB


@pytest.mark.skipif(SANITIZED, reason="LeakSanitizer does this job there")
def test_reloads_do_not_accumulate_memory(rig):
    soak = Soak(rig)

    def resident_kib_after(reloads):
        for _ in range(reloads):
            soak.reload()
        soak.settle()
        return Footprint.of(soak.site.proxy).resident_kib

    before = resident_kib_after(RELOADS)
    after = resident_kib_after(RELOADS)

    print(f"resident: {before} KiB, then {after} KiB")
    assert after <= before + KIB
