"""Draining, started from the admin interface."""

import time
from contextlib import closing

import pytest
from hyperframe.frame import DataFrame, GoAwayFrame, HeadersFrame

from support import config
from support.backend import HOLD
from support.frames import FrameWire
from support.message import Request
from support.net import dial, is_listening
from support.site import Site
from support.variants import launch, serve
from support.wait import wait_until

ANY_STREAM = 2**31 - 1
GRACEFUL = "/drain_listeners?graceful"
TRIGGERS = pytest.mark.parametrize("trigger", [GRACEFUL, "/healthcheck/fail"])


def start(rig, seconds=600, strategy="immediate", **manager):
    args = ["--drain-time-s", str(seconds), "--drain-strategy", strategy]
    return serve(rig, config.hcm(delayed_close_timeout="0.05s", **manager), args=args)


def post(proxy, path):
    assert proxy.admin(path, "POST").status == 200


def says_close(site):
    return site.get().headers.get("connection") == "close"


@TRIGGERS
def test_http1_request_in_flight_is_answered_with_close(rig, trigger):
    site = start(rig, drain_timeout="0.05s")
    client = site.connect()
    client.start(Request("POST", headers=HOLD, body=b"hi"))
    site.backend.wait_for_requests(1)
    post(site.proxy, trigger)
    wait_until(lambda: says_close(site), "the drain")
    site.backend.release.set()
    response = client.finish()

    assert (response.text, response.headers["connection"]) == ("hi", "close")
    assert client.read_to_end() == b""
    assert site.proxy.stats()["http.ingress.downstream_cx_drain_close"] >= 2


@TRIGGERS
def test_http2_gets_two_goaways_and_finishes_its_streams(rig, trigger):
    site = start(rig, drain_timeout="0.5s")
    with closing(FrameWire(dial(site.address))) as wire:
        wire.send(wire.request(1, end=False))
        site.backend.wait_for_requests(1)
        began = time.monotonic()
        post(site.proxy, trigger)
        wire.send(wire.request(3))
        goaways = [wire.expect(GoAwayFrame) for _ in range(2)]

        assert time.monotonic() - began > 0.4
        assert [(one.last_stream_id, one.error_code) for one in goaways] == [
            (ANY_STREAM, 0),
            (3, 0),
        ]
        wire.send(DataFrame(1, b"late", flags=["END_STREAM"]))
        assert b"late" in [frame.data for frame in wire.frames() if isinstance(frame, DataFrame)]


def test_streams_are_accepted_between_the_goaways(rig):
    site = start(rig, drain_timeout="60s")
    post(site.proxy, GRACEFUL)
    with closing(FrameWire(dial(site.address))) as wire:
        wire.send(wire.request(1))
        wire.expect(GoAwayFrame)
        wire.send(wire.request(3))

        assert 3 in (frame.stream_id for frame in wire.frames() if isinstance(frame, HeadersFrame))


def test_failed_health_check_can_be_undone(rig):
    site = start(rig, strategy="gradual")

    post(site.proxy, "/healthcheck/fail")
    ready = site.proxy.admin("/ready")
    assert (ready.status, ready.text, says_close(site)) == (503, "DRAINING\n", True)
    site.proxy.wait_for_stats({"server.live": 0})

    post(site.proxy, "/healthcheck/ok")
    assert (site.proxy.admin("/ready").status, says_close(site)) == (200, False)
    site.proxy.wait_for_stats({"server.live": 1})


def test_plain_drain_stops_listening_and_keeps_requests_in_flight(rig):
    site = start(rig)
    client = site.connect()
    client.start(Request("POST", headers=HOLD, body=b"hi"))
    site.backend.wait_for_requests(1)
    post(site.proxy, "/drain_listeners")

    wait_until(lambda: not is_listening(site.address), "the listener to close")
    site.backend.release.set()
    assert client.finish().text == "hi"
    site.proxy.wait_for_stats({"listener_manager.listener_stopped": 1})


def test_graceful_drain_stops_listening_after_the_drain_time(rig):
    site, staying = start(rig, seconds=1), start(rig, seconds=1)
    post(staying.proxy, GRACEFUL + "&skip_exit")
    began = time.monotonic()
    post(site.proxy, GRACEFUL)

    site.proxy.wait_for_stats({"listener_manager.listener_stopped": 1})
    assert time.monotonic() - began > 0.9
    wait_until(lambda: not is_listening(site.address), "the listener to close")
    assert says_close(staying)


def test_gradual_drain_starts_with_few_connections(rig):
    site = start(rig, seconds=100_000, strategy="gradual")
    post(site.proxy, GRACEFUL)

    assert sum(says_close(site) for _ in range(20)) < 5


def test_gradual_drain_ends_with_every_connection(rig):
    site = start(rig, seconds=1, strategy="gradual")
    post(site.proxy, GRACEFUL + "&skip_exit")

    assert wait_until(lambda: all(says_close(site) for _ in range(20)), "every answer to say close")


def two_listeners(rig, first, second):
    sites = [rig.address(), rig.address()]
    chain = config.chain(config.hcm(config.direct("ok")))
    listeners = [
        config.listener(sites[0], chain, name="first", **first),
        config.listener(sites[1], chain, name="second", **second),
    ]
    proxy = launch(rig, listeners)
    return [Site(proxy, address) for address in sites]


def test_inbound_only(rig):
    directions = [{"traffic_direction": name} for name in ["INBOUND", "OUTBOUND"]]
    inbound, outbound = two_listeners(rig, *directions)
    post(inbound.proxy, "/drain_listeners?inboundonly")

    wait_until(lambda: not is_listening(inbound.address), "the listener to close")
    assert outbound.get().text == "ok"


def test_modify_only_listeners_ignore_a_failed_health_check(rig):
    usual, exempt = two_listeners(rig, {}, {"drain_type": "MODIFY_ONLY"})
    post(usual.proxy, "/healthcheck/fail")

    assert (says_close(usual), says_close(exempt)) == (True, False)


@pytest.mark.parametrize(
    "trigger", [GRACEFUL, pytest.param("/healthcheck/fail", marks=pytest.mark.differs)]
)
def test_idle_connections_are_drained_unprompted(rig, trigger):
    site = start(rig, seconds=1, strategy="gradual", drain_timeout="0.05s")
    http1 = site.connect()
    http1.fetch(Request())
    with closing(FrameWire(dial(site.address))) as http2:
        http2.send(http2.request(1))
        http2.expect(HeadersFrame)
        post(site.proxy, trigger)

        assert http1.read_to_end() == b""
        assert http2.goaways() == [(ANY_STREAM, 0), (1, 0)]
