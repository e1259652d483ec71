"""The connection manager's timers and limits."""

import threading
from contextlib import closing

import pytest
from hyperframe.frame import GoAwayFrame, HeadersFrame

from support import config
from support.backend import Fault
from support.client import PROTOCOLS
from support.frames import FrameWire
from support.message import KIB, MIB, Request, Response, gated
from support.net import dial
from support.script import trickle
from support.variants import Variants
from support.wait import wait_until

ANY_STREAM = 2**31 - 1


def common(**options):
    brief = {"drain_timeout": "0.05s", "delayed_close_timeout": "0.05s"}
    return config.hcm(common_http_protocol_options=options, **brief)


@pytest.fixture(scope="module")
def shared_sites(shared_rig):
    exempt = config.route("/exempt", idle_timeout="0s")
    unlimited = config.route("/exempt", max_stream_duration={"max_stream_duration": "0s"})
    local = config.direct("early")
    managers = {
        "request": config.hcm(request_timeout="0.2s"),
        "headers": config.hcm(request_headers_timeout="0.2s"),
        "stream_idle": config.hcm(exempt, config.route(), stream_idle_timeout="0.3s"),
        "duration": config.hcm(
            unlimited, config.route(), common_http_protocol_options={"max_stream_duration": "0.2s"}
        ),
        "idle": common(idle_timeout="0.3s"),
        "age": common(max_connection_duration="0.3s"),
        "two": common(max_requests_per_connection=2),
        "few": common(max_headers_count=10),
        "many": common(max_headers_count=500),
        "small": config.hcm(max_request_headers_kb=2),
        "large": config.hcm(local, max_request_headers_kb=96),
        "linger": config.hcm(local, delayed_close_timeout="60s"),
        "brief": config.hcm(local, delayed_close_timeout="0.1s"),
        "upstream": config.hcm(config.route(cluster="limited")),
    }
    backend = shared_rig.backend()
    limits = {"max_requests_per_connection": 2, "max_stream_duration": "0.5s"}
    http = config.speaks("h1") | {"common_http_protocol_options": limits}
    limited = config.cluster(backend.address, name="limited", http=http)
    return Variants(shared_rig, managers, limited, backend=backend)


@pytest.fixture
def sites(shared_sites):
    return shared_sites.fresh()


def grows(site, name):
    return wait_until(lambda: site.proxy.stats().get(name), name)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    ("name", "body", "stat"),
    [
        ("request", "request timeout", "downstream_rq_timeout"),
        ("duration", "downstream duration timeout", "downstream_rq_max_duration_reached"),
    ],
)
def test_unfinished_request(sites, protocol, name, body, stat):
    pieces = [b"part"] if protocol == "h1" else iter(bytes, None)
    request = Request("POST", headers={"content-length": "9"}, body=pieces)
    response = sites[name].fetch(request, protocol)

    assert (response.status, response.text) == (408, body)
    assert grows(sites[name], f"http.{name}.{stat}")


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("request", "/"),
        ("headers", "/"),
        ("stream_idle", "/"),
        ("idle", "/"),
        ("duration", "/exempt"),
    ],
)
def test_timers_that_spare_a_slow_response(sites, name, path):
    sites.backend.handler = lambda _: Response(body=trickle(0.4))
    response = sites[name].get(path)

    assert (response.status, response.complete) == (200, True)


def test_headers_timeout_is_not_put_off_by_progress(sites):
    client = sites["headers"].connect()
    client.send(b"GET / HTTP/1.1\r\nx-slow: ")
    for piece in trickle():
        if sites.proxy.stats()["http.headers.downstream_rq_header_timeout"]:
            break
        client.send(piece)

    assert client.finish().status == 408


def test_stream_idle_timeout_resets_a_started_response_unless_the_route_opts_out(sites):
    gate = threading.Event()
    sites.backend.handler = lambda _: Response(body=gated(b"a", gate, b"b"))
    client = sites["stream_idle"].connect("h2")
    exempt = client.start(Request(path="/exempt"))
    cut = client.fetch(Request())
    gate.set()

    assert (cut.text, cut.aborted) == ("a", True)
    assert client.finish(exempt).text == "ab"
    assert grows(sites["stream_idle"], "http.stream_idle.downstream_rq_idle_timeout")


def test_connection_that_never_speaks_is_idle(sites):
    assert sites["idle"].connect().read_to_end() == b""
    assert grows(sites["idle"], "http.idle.downstream_cx_idle_timeout")


@pytest.mark.parametrize("name", ["idle", "age"])
def test_http2_connection_ends_with_two_goaways(sites, name):
    with closing(FrameWire(dial(sites[name].address))) as wire:
        wire.send(wire.request(1))
        goaways = [wire.expect(GoAwayFrame) for _ in range(2)]

    assert [(one.last_stream_id, one.error_code) for one in goaways] == [(ANY_STREAM, 0), (1, 0)]


def test_old_http1_connection_finishes_its_request(sites):
    stat = "http.age.downstream_cx_max_duration_reached"
    before = sites.proxy.stats()[stat]
    client = sites["age"].connect()
    client.start(Request("POST", headers={"content-length": "2"}, body=[b"h"]))
    sites.proxy.wait_for_stats({stat: before + 1})
    client.send(b"i")
    response = client.finish()

    assert (response.text, response.headers["connection"]) == ("hi", "close")
    assert client.read_to_end() == b""


def test_max_requests_per_http1_connection(sites):
    client = sites["two"].connect()

    assert [client.fetch(Request()).headers.get("connection") for _ in "12"] == [None, "close"]
    assert client.read_to_end() == b""
    assert grows(sites["two"], "http.two.downstream_cx_max_requests_reached")


def test_max_requests_per_http2_connection(sites):
    with closing(FrameWire(dial(sites["two"].address))) as wire:
        wire.send(wire.request(1))
        wire.expect(HeadersFrame)
        wire.send(wire.request(3))

        assert [wire.expect(GoAwayFrame).last_stream_id for _ in "12"] == [ANY_STREAM, 3]


def test_limits_on_upstream_connections_and_streams(sites):
    peers = [sites["upstream"].forwarded().peer for _ in range(4)]
    assert [peer is peers[0] for peer in peers] == [True, True, False, False]

    sites.backend.handler = lambda _: Fault.HANG
    response = sites["upstream"].get()
    assert (response.status, response.text) == (504, "upstream max stream duration reached")


def fields(count, size=1):
    return {f"x-{number}": "v" * size for number in range(count)}


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    ("name", "fitting", "excessive"),
    [
        ("few", fields(5), fields(11)),
        ("small", fields(1, KIB), fields(3, KIB)),
        ("large", fields(9, 10 * KIB), fields(10, 10 * KIB)),
    ],
    ids=["few", "small", "large"],
)
def test_header_limits(sites, protocol, name, fitting, excessive):
    assert sites[name].fetch(Request(headers=fitting), protocol).status == 200

    response = sites[name].fetch(Request(headers=excessive), protocol)
    assert response.status == 431 if protocol == "h1" else response.aborted


def test_header_count_can_be_raised(sites):
    assert sites["many"].forwarded(headers=fields(400)).headers["x-399"] == "v"


def test_delayed_close_lets_an_uploading_client_read_the_answer(sites):
    client = sites["linger"].connect()
    client.start(Request("POST", headers={"content-length": str(MIB)}))
    sites.proxy.wait_for_stats({"http.linger.downstream_rq_2xx": 1})
    for piece in trickle(0.1):
        client.send(piece)  # This would fail, had the proxy closed.
    assert client.finish().text == "early"

    client.close()
    sites.proxy.wait_for_stats({"http.linger.downstream_cx_active": 0})


def test_delayed_close_gives_up(sites):
    client = sites["brief"].connect()
    client.start(Request("POST", headers={"content-length": "9"}))

    assert client.finish().headers["connection"] == "close"
    sites.proxy.wait_for_stats({"http.brief.downstream_cx_delayed_close_timeout": 1})
    assert client.read_to_end() == b""
