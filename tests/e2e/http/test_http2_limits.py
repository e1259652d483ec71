"""HTTP/2 settings, keepalive, and limits on frames that do no work."""

from contextlib import closing

import pytest
from hyperframe.frame import (
    DataFrame,
    GoAwayFrame,
    HeadersFrame,
    PingFrame,
    PriorityFrame,
    RstStreamFrame,
    SettingsFrame,
    WindowUpdateFrame,
)

from support import config
from support.backend import Fault
from support.frames import FrameWire
from support.message import KIB
from support.net import dial
from support.server import Server
from support.variants import Variants
from support.wait import wait_until

CANCEL = 8
OPTIONS = {
    "default": {},
    "settings": {
        "hpack_table_size": 0,
        "allow_connect": True,
        "custom_settings_parameters": [{"identifier": 0x99, "value": 7}],
    },
    "one": {"max_concurrent_streams": 1},
    "patient": {"connection_keepalive": {"interval": "0.02s", "timeout": "60s"}},
    "impatient": {"connection_keepalive": {"interval": "0.02s", "timeout": "0.05s"}},
    "lenient": {"override_stream_error_on_invalid_http_message": True},
    "tight": {
        "max_consecutive_inbound_frames_with_empty_payload": 5,
        "max_inbound_priority_frames_per_stream": 5,
        "max_outbound_control_frames": 20,
    },
}


@pytest.fixture(scope="module")
def upstream_settings():
    return []


@pytest.fixture(scope="module")
def sites(shared_rig, upstream_settings):
    def deaf(sock, _peer):
        with closing(FrameWire(sock, client=False)) as wire:
            upstream_settings.append(wire.expect(SettingsFrame).settings)
            wire.goaways()

    routes = [config.route("/hang"), config.route("/deaf", "deaf"), config.direct("ok")]
    managers = {
        name: config.hcm(*routes, http2_protocol_options=options, delayed_close_timeout="0.05s")
        for name, options in OPTIONS.items()
    }
    server = shared_rig.enter_context(closing(Server(shared_rig.address(), deaf)))
    http = config.speaks("h2", initial_stream_window_size=128 * KIB, **OPTIONS["impatient"])
    backend = shared_rig.backend(handler=lambda _: Fault.HANG)
    cluster = config.cluster(server.address, name="deaf", http=http)
    return Variants(shared_rig, managers, cluster, backend=backend)


@pytest.fixture
def connect(sites, rig):
    return lambda name: rig.enter_context(closing(FrameWire(dial(sites[name].address))))


def survives(wire):
    """Whether the connection still answers a ping, and has not said GOAWAY."""
    wire.send(PingFrame(0, b"survives"))
    for frame in wire.frames():
        if isinstance(frame, GoAwayFrame):
            return False
        if isinstance(frame, PingFrame) and frame.opaque_data == b"survives":
            return True
    return False


def test_default_settings(connect):
    settings = connect("default").expect(SettingsFrame).settings

    assert settings[SettingsFrame.MAX_CONCURRENT_STREAMS] == 1024
    assert not settings.get(SettingsFrame.ENABLE_CONNECT_PROTOCOL)


def test_configured_settings(connect):
    settings = connect("settings").expect(SettingsFrame).settings

    assert settings[SettingsFrame.HEADER_TABLE_SIZE] == 0
    assert (settings[SettingsFrame.ENABLE_CONNECT_PROTOCOL], settings[0x99]) == (1, 7)


def test_stream_beyond_the_limit_is_refused(connect):
    wire = connect("one")
    wire.send(wire.request(1, "/hang"), wire.request(3))
    reset = wire.expect(RstStreamFrame)

    assert (reset.stream_id, reset.error_code) == (3, 7)


def test_answered_pings_keep_coming(connect):
    wire = connect("patient")
    for _ in range(3):
        wire.send(PingFrame(0, wire.expect(PingFrame).opaque_data, flags=["ACK"]))

    assert survives(wire)


def test_client_that_ignores_pings_is_dropped(sites, connect):
    assert any(isinstance(frame, PingFrame) for frame in list(connect("impatient").frames()))
    assert wait_until(lambda: sites.proxy.stats()["http2.keepalive_timeout"], "the count")


def test_backend_that_ignores_pings_is_dropped(sites, upstream_settings):
    assert sites["default"].get("/deaf").status == 503
    sites.proxy.wait_for_stats({"cluster.deaf.http2.keepalive_timeout": 1})
    settings = wait_until(lambda: upstream_settings, "the proxy's settings")[0]
    assert settings[SettingsFrame.INITIAL_WINDOW_SIZE] == 128 * KIB
    assert settings[SettingsFrame.ENABLE_PUSH] == 0


def test_invalid_request_can_cost_only_its_stream(connect):
    wire = connect("lenient")
    wire.send(wire.headers(1, {":method": "GET"}))
    assert wire.expect(RstStreamFrame).stream_id == 1

    wire.send(wire.request(3))
    assert wire.expect(HeadersFrame).stream_id == 3


@pytest.mark.parametrize(
    ("name", "frame", "tolerated", "excessive", "stat"),
    [
        ("default", DataFrame(1), 1, 3, "inbound_empty_frames_flood"),
        ("tight", DataFrame(1), 5, 7, "inbound_empty_frames_flood"),
        ("default", PriorityFrame(1), 100, 300, "inbound_priority_frames_flood"),
        ("tight", PriorityFrame(1), 5, 20, "inbound_priority_frames_flood"),
        ("default", WindowUpdateFrame(0, 1), 5, 100, "inbound_window_update_frames_flood"),
        ("tight", PingFrame(0), 10, 500, "outbound_control_flood"),
    ],
    ids=["empty", "empty-tight", "priority", "priority-tight", "window-update", "ping"],
)
def test_flood(sites, connect, name, frame, tolerated, excessive, stat):
    def send(count):
        wire = connect(name)
        wire.send(wire.request(1, "/hang", end=False), *[frame] * count)
        return wire

    before = sites.proxy.stats().get(f"http2.{stat}", 0)

    assert survives(send(tolerated))
    flooded = send(excessive)
    sites.proxy.wait_for_stats({f"http2.{stat}": before + 1})
    assert not survives(flooded)


def test_client_that_resets_every_stream_is_dropped(sites, connect):
    wire = connect("default")
    for stream in range(1, 1400, 2):
        wire.send(wire.request(stream, end=False, path="/hang"), RstStreamFrame(stream, CANCEL))

    sites.proxy.wait_for_stats({"http.default.downstream_rq_too_many_premature_resets": 1})
    assert not survives(wire)
