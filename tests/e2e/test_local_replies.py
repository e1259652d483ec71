"""What the proxy answers when it cannot get an answer, and when its timers fire."""

from contextlib import closing

import pytest

from support import config
from support.backend import Fault
from support.client import PROTOCOLS
from support.http1 import Http1Wire
from support.message import Request
from support.net import dial
from support.wait import wait_until

RESET = "upstream connect error or disconnect/reset before headers. reset reason: "
FAULTS = {"/close": Fault.CLOSE, "/reset": Fault.RESET, "/hang": Fault.HANG}

# Path, status, gRPC status, body.
REPLIES = [
    ("/unrouted", 404, 12, ""),
    ("/empty", 503, 14, "no healthy upstream"),
    ("/refused", 503, 14, RESET + "remote connection failure"),
    ("/h1/close", 503, 14, RESET + "connection termination"),
    ("/h2/close", 503, 14, RESET + "connection termination"),
    ("/h2/reset", 503, 14, RESET + "remote reset"),
    ("/h1/hang", 504, 14, "upstream request timeout"),
    ("/h2/hang", 504, 14, "upstream request timeout"),
]
EVERY_REPLY = pytest.mark.parametrize(
    ("path", "status", "grpc_status", "body"), REPLIES, ids=[reply[0] for reply in REPLIES]
)


@pytest.fixture(scope="module")
def site(shared_rig):
    routes = [config.route("/empty", "empty"), config.route("/refused", "refused")]
    clusters = [config.cluster(name="empty"), config.cluster(shared_rig.address(), name="refused")]
    for name in PROTOCOLS:
        backend = shared_rig.backend(name, lambda seen: FAULTS[seen.path[3:]])
        routes += [config.route(f"/{name}/hang", name, timeout="0.05s")]
        routes += [config.route(f"/{name}/", name)]
        clusters += [config.cluster(backend.address, name=name, http=config.speaks(name))]
    return shared_rig.serve(config.hcm(*routes), *clusters)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@EVERY_REPLY
def test_reply(site, protocol, path, status, grpc_status, body):
    client = site.connect(protocol)
    response = client.fetch(Request("POST", path))

    assert (response.status, response.text) == (status, body)
    assert response.headers.get("content-type") == ("text/plain" if body else None)
    assert response.headers["server"] == "envoy"
    assert "date" in response.headers
    assert client.fetch(Request(path="/unrouted")).status == 404


@EVERY_REPLY
def test_grpc_form(site, path, status, grpc_status, body):
    request = Request("POST", path, headers={"content-type": "application/grpc"})
    response = site.fetch(request, "h2")

    assert (response.status, response.text, list(response.trailers)) == (200, "", [])
    assert response.headers["content-type"] == "application/grpc"
    assert response.headers["grpc-status"] == str(grpc_status)
    assert (response.headers.get("grpc-message") or "").startswith(body)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_reply_to_head_has_no_body(site, protocol):
    client = site.connect(protocol)
    response = client.fetch(Request("HEAD", "/empty"))

    assert (response.status, response.headers["content-length"], response.text) == (503, "19", "")
    assert client.fetch(Request(path="/unrouted")).status == 404


def test_unread_body_is_not_taken_for_a_request(site):
    inner = b"GET /empty HTTP/1.1\r\nHost: a\r\n\r\n"
    client = site.connect()
    client.send(b"POST /unrouted HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % len(inner))
    assert client.finish().status == 404
    client.send(inner)

    assert client.read_to_end() == b""


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_stream_idle_timeout(rig, protocol):
    site = rig.site(config.hcm(stream_idle_timeout="0.2s"))
    site.backend.handler = lambda _: Fault.HANG
    response = site.fetch(Request(), protocol)

    assert (response.status, response.text) == (504, "stream timeout")
    wait_until(lambda: site.backend.requests and site.backend.last.cancelled, "the cancellation")


def test_stream_idle_timeout_during_an_upload(rig):
    site = rig.site(config.hcm(stream_idle_timeout="0.2s"))
    response = site.fetch(Request("POST", headers={"content-length": "9"}, body=[b"part"]))

    assert (response.status, response.text) == (408, "stream timeout")


def test_request_headers_timeout(rig):
    client = rig.site(config.hcm(request_headers_timeout="0.1s")).connect()
    client.send(b"GET / HTTP/1.1\r\nHost:")
    response = client.finish()

    assert (response.status, response.text) == (408, "request header timeout")
    assert client.read_to_end() == b""


def test_idle_connections_are_closed(rig):
    idle = {"idle_timeout": "0.3s"}
    site = rig.site(config.hcm(common_http_protocol_options=idle, drain_timeout="0.05s"))
    http1 = site.connect("h1")
    assert http1.fetch(Request()).status == 200
    http2 = site.connect("h2")
    assert http2.fetch(Request()).status == 200

    assert http1.read_to_end() == b""
    http2.pump_until(lambda: http2.goaway, "GOAWAY")
    assert http2.goaway.error_code == 0


def test_tls_handshake_timeout(rig, authority):
    address = rig.address()
    tls = config.downstream_tls(authority.issue("a.test"))
    chain = config.chain(
        config.hcm(config.direct("ok")), tls, transport_socket_connect_timeout="0.1s"
    )
    rig.proxy([config.listener(address, chain)])

    with closing(Http1Wire(dial(address))) as wire:
        assert wire.read_to_end() == b""


def test_connect_timeout_covers_the_tls_handshake(rig, authority):
    silent = rig.raw_backend(Http1Wire.read_to_end)
    tls = config.upstream_tls(validation_context=config.trust(authority))
    cluster = config.cluster(silent.address, tls=tls, connect_timeout="0.1s")
    response = rig.serve(config.hcm(), cluster).get()

    assert (response.status, response.text) == (503, RESET + "connection timeout")
