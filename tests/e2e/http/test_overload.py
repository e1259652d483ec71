"""The overload manager's monitors and actions."""

import select

import pytest

from support import config
from support.backend import HOLD
from support.client import PROTOCOLS
from support.message import GIB, KIB, MIB, Payload, Request, Response
from support.variants import serve
from support.wait import wait_until, wait_until_stalled

HEAP = "envoy.resource_monitors.fixed_heap"
INJECTED = "envoy.resource_monitors.injected_resource"
CONNECTIONS = "envoy.resource_monitors.global_downstream_max_connections"


def action(name, monitor, **trigger):
    trigger = trigger or {"threshold": {"value": 0.9}}
    return {"name": f"envoy.overload_actions.{name}", "triggers": [{"name": monitor, **trigger}]}


def overloaded(rig, monitor, *actions, **fields):
    manager = {
        "refresh_interval": "0.01s",
        "resource_monitors": [monitor],
        "actions": list(actions),
    }
    hcm = config.hcm(drain_timeout="0.05s", delayed_close_timeout="0.05s")
    return serve(rig, hcm, bootstrap={"overload_manager": manager | fields})


class Pressure:
    """A proxy with one action, under the pressure that a test injects."""

    def __init__(self, rig, name, trigger=(), **fields):
        self._file = rig.path("pressure")
        self._file.write_text("0")
        self._active = f"overload.envoy.overload_actions.{name}.active"
        message = "resource_monitors.injected_resource.v3.InjectedResourceConfig"
        monitor = config.extension(INJECTED, message, filename=str(self._file))
        self.site = overloaded(rig, monitor, action(name, INJECTED, **dict(trigger)), **fields)

    def set(self, percent, active):
        draft = self._file.with_suffix(".new")
        draft.write_text(str(percent / 100))
        draft.rename(self._file)
        expected = {f"overload.{INJECTED}.pressure": percent, self._active: int(active)}
        self.site.proxy.wait_for_stats(expected)


def test_stop_accepting_requests(rig):
    pressure = Pressure(rig, "stop_accepting_requests")
    site = pressure.site
    pressure.set(75, active=False)
    accepted = site.connect()
    accepted.start(Request("POST", headers=HOLD, body=b"hi"))
    site.backend.wait_for_requests(1)

    pressure.set(100, active=True)
    wait_until(lambda: site.get().status == 503, "the workers to refuse")
    for protocol in PROTOCOLS:
        response = site.fetch(Request(), protocol)
        assert (response.status, response.text) == (503, "envoy overloaded")
    assert site.proxy.stats()["http.ingress.downstream_rq_overload_close"] == 3
    site.backend.release.set()
    assert accepted.finish().text == "hi"

    pressure.set(50, active=False)
    wait_until(lambda: site.get().status == 200, "the workers to accept")


def test_scaled_trigger_refuses_a_share(rig):
    scaled = {"scaled": {"scaling_threshold": 0.5, "saturation_threshold": 1.0}}
    pressure = Pressure(rig, "stop_accepting_requests", scaled)
    pressure.set(75, active=False)
    scale = "overload.envoy.overload_actions.stop_accepting_requests.scale_percent"
    pressure.site.proxy.wait_for_stats({scale: 50})

    assert 20 < [pressure.site.get().status for _ in range(100)].count(503) < 80


def test_disable_http_keepalive(rig):
    pressure = Pressure(rig, "disable_http_keepalive")
    site = pressure.site
    pressure.set(100, active=True)

    wait_until(lambda: site.get().headers.get("connection") == "close", "an answer with close")
    client = site.connect("h2")
    assert client.fetch(Request()).status == 200
    client.pump_until(lambda: client.goaway, "GOAWAY")
    assert site.proxy.stats()["http.ingress.downstream_cx_overload_disable_keepalive"] == 2

    pressure.set(0, active=False)
    wait_until(lambda: "connection" not in site.get().headers, "keep-alive")


def test_stop_accepting_connections(rig):
    pressure = Pressure(rig, "stop_accepting_connections")
    site = pressure.site
    established = site.connect()
    established.fetch(Request())
    pressure.set(100, active=True)

    def unanswered():
        client = site.connect()
        client.start(Request())
        return None if select.select([client.sock], [], [], 0.2)[0] else client

    waiting = wait_until(unanswered, "a connection to be left waiting")
    assert established.fetch(Request()).status == 200
    assert not select.select([waiting.sock], [], [], 0)[0]
    pressure.set(0, active=False)
    assert waiting.finish().status == 200


def test_streams_that_hold_most_memory_are_reset(rig):
    tracking = {"minimum_account_to_track_power_of_two": 16}
    pressure = Pressure(rig, "reset_high_memory_stream", buffer_factory_config=tracking)
    site = pressure.site
    payload = Payload(256 * MIB)
    site.backend.handler = lambda seen: Response(body=payload if seen.path == "/big" else b"small")
    client = site.connect("h2")
    small = client.start(Request("POST", headers=HOLD, body=b"hi"))
    big = client.start(Request(path="/big"))
    big.paused = True
    client.pump_until(lambda: big.received.digest.size > 512 * KIB, "the download to start")
    wait_until_stalled(lambda: payload.taken)

    pressure.set(100, active=True)
    assert client.finish(big).aborted
    site.backend.release.set()
    assert client.finish(small).text == "small"


@pytest.mark.parametrize(("limit", "status"), [(KIB, 503), (1024 * GIB, 200)])
def test_fixed_heap(rig, limit, status):
    message = "resource_monitors.fixed_heap.v3.FixedHeapConfig"
    monitor = config.extension(HEAP, message, max_heap_size_bytes=limit)
    site = overloaded(rig, monitor, action("stop_accepting_requests", HEAP))

    assert wait_until(lambda: site.get().status == status, f"status {status}")
    assert (site.proxy.stats()[f"overload.{HEAP}.pressure"] >= 100) == (status == 503)


def test_global_connection_limit(rig):
    message = "resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig"
    site = overloaded(
        rig, config.extension(CONNECTIONS, message, max_active_downstream_connections=3)
    )

    def admitted():
        client = site.connect()
        try:
            return client.fetch(Request()) and client
        except ConnectionError:
            return None

    held = [wait_until(admitted, "room for a connection") for _ in range(3)]
    assert not admitted()
    assert held[0].fetch(Request()).status == 200

    site.close()
    overflow = f"listener.127.0.0.1_{site.address.port}.downstream_global_cx_overflow"
    wait_until(admitted, "room for a connection")
    site.close()
    assert wait_until(lambda: stats_or_nothing(site.proxy).get(overflow), overflow)


def stats_or_nothing(proxy):
    """Admin connections count towards the limit too."""
    try:
        return proxy.stats()
    except ConnectionError:
        return {}
