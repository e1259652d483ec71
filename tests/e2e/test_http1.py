"""What is particular to HTTP/1: the byte stream, keep-alive, and connection-level headers."""

import random

import pytest

from support import config
from support.message import Request, Response
from support.site import Pair

CHUNKED_POST = (
    b"POST /split?x=1 HTTP/1.1\r\nHost: a.test\r\nX-Name: value\r\n"
    b"Transfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n6;ext=1\r\n world\r\n0\r\n\r\n"
)
CHUNKED_RESPONSE = (
    b"HTTP/1.1 200 OK\r\nX-Name: value\r\nTransfer-Encoding: chunked\r\n\r\n"
    b"5\r\nhello\r\n6;ext=1\r\n world\r\n0\r\n\r\n"
)


@pytest.fixture(scope="module")
def shared_site(shared_rig):
    return shared_rig.site(config.hcm(config.direct("pong", "/ping"), config.route()))


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


def let_the_proxy_read(site):
    """A round trip through the only worker, which thus has read whatever was sent before."""
    assert site.get("/ping").text == "pong"


def test_splitting_a_request_at_any_byte_changes_nothing(site):
    for cut in range(1, len(CHUNKED_POST)):
        client = site.connect()
        client.send(CHUNKED_POST[:cut])
        let_the_proxy_read(site)
        client.send(CHUNKED_POST[cut:])

        assert client.finish().text == "hello world", cut
        assert (site.backend.last.path, site.backend.last.headers["x-name"]) == (
            "/split?x=1",
            "value",
        )
        client.close()


def test_splitting_a_response_at_any_byte_changes_nothing(rig):
    def answer_in_two_parts(wire):
        while True:
            cut = int(wire.read_request().path[1:])
            wire.send(CHUNKED_RESPONSE[:cut])
            let_the_proxy_read(site)
            wire.send(CHUNKED_RESPONSE[cut:])

    manager = config.hcm(config.direct("pong", "/ping"), config.route())
    site = rig.site(manager, backend=rig.raw_backend(answer_in_two_parts))

    for cut in range(1, len(CHUNKED_RESPONSE)):
        response = site.get(f"/{cut}")
        assert (response.text, response.headers["x-name"]) == ("hello world", "value"), cut


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "local",
    # Envoy takes three local replies in a row for a flood, and closes the connection.
    [
        [],
        pytest.param(
            [(b"GET /ping HTTP/1.1\r\nHost: a\r\n\r\n", "pong")], marks=pytest.mark.differs
        ),
    ],
    ids=["proxied", "some-local"],
)
def test_pipelined_requests_in_random_pieces_are_answered_in_order(site, local, seed):
    rng = random.Random(seed)
    samples = [
        (CHUNKED_POST, "hello world"),
        *local,
        (b"GET / HTTP/1.1\r\nHost: a\r\n\r\n", ""),
        (b"PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 6\r\n\r\nGET / ", "GET / "),
    ]
    requests, answers = zip(*rng.choices(samples, k=30), strict=True)
    data = b"".join(requests)
    client = site.connect()
    while data:
        size = rng.randint(1, 300)
        client.send(data[:size])
        data = data[size:]

    assert tuple(client.finish().text for _ in answers) == answers


def test_expect_continue_is_answered_by_the_proxy(site):
    client = site.connect()
    client.send(b"POST / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
    assert client.read_response_head().status == 100
    client.send(b"hi")

    assert client.finish().text == "hi"
    assert "expect" not in site.backend.last.headers


def test_connection_close_is_honoured_and_not_forwarded(site):
    client = site.connect()
    response = client.fetch(Request(headers={"connection": "close"}))

    assert response.headers["connection"] == "close"
    assert client.read_to_end() == b""
    assert "connection" not in site.backend.last.headers


def test_hop_by_hop_request_headers_are_dropped(site):
    hop_by_hop = {
        "connection": "keep-alive, x-private",
        "x-private": "1",
        "keep-alive": "timeout=5",
        "proxy-connection": "keep-alive",
        "te": "gzip",
    }
    assert not site.forwarded(headers=hop_by_hop).headers.names() & hop_by_hop.keys()


@pytest.mark.parametrize("protocol", ["h1", "h2"])
def test_hop_by_hop_response_headers_are_dropped(site, protocol):
    hop_by_hop = {"connection": "keep-alive", "keep-alive": "timeout=5"}
    site.backend.handler = lambda _: Response(headers=hop_by_hop)
    response = site.fetch(Request(), protocol)

    assert response.status == 200
    assert not response.headers.names() & hop_by_hop.keys()


def test_absolute_url_overrides_the_host_header(site):
    seen = site.forwarded("http://real.test/path?q", authority="other.test")

    assert (seen.authority, seen.path) == ("real.test", "/path?q")


def test_whitespace_around_values_is_trimmed(site):
    site.backend.handler = lambda seen: Response(body=seen.headers["x-padded"].encode())
    client = site.connect()
    client.send(b"GET / HTTP/1.1\r\nHOST:a\r\nX-Padded: \t a  b \t\r\n\r\n")

    assert client.finish().text == "a  b"


def test_trailers_are_dropped_unless_enabled(site):
    site.backend.handler = lambda _: Response(body=[b"out"], trailers={"x-sum": "2"})
    response = site.fetch(Request("POST", body=[b"in"], trailers={"x-sum": "1"}))

    assert (site.backend.last.text, list(site.backend.last.trailers)) == ("in", [])
    assert (response.text, list(response.trailers)) == ("out", [])


def test_http_10_is_refused_by_default(site):
    client = site.connect()
    client.send(b"GET / HTTP/1.0\r\nHost: a\r\n\r\n")

    assert client.finish().status == 426


def test_http_10_when_accepted(rig):
    options = {"accept_http_10": True, "default_host_for_http_10": "default.test"}
    site = rig.site(config.hcm(http_protocol_options=options))
    site.backend.handler = lambda _: Response(body=[b"un", b"sized"])
    client = site.connect()
    client.send(b"GET / HTTP/1.0\r\n\r\n")
    response = client.finish()

    assert (response.status, response.text) == (200, "unsized")
    assert "transfer-encoding" not in response.headers
    assert site.backend.last.authority == "default.test"


@pytest.mark.parametrize("protocol", ["h1", "h2"])
def test_response_that_ends_with_its_connection(rig, protocol):
    def answer(wire):
        wire.read_request()
        wire.send(b"HTTP/1.0 200 OK\r\n\r\nuntil the end")

    response = rig.site(pair=Pair(protocol), backend=rig.raw_backend(answer)).get()

    assert (response.text, response.complete) == ("until the end", True)


def test_unrequested_continue_from_the_backend_is_skipped(rig):
    def answer(wire):
        wire.read_request()
        wire.send(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")

    response = rig.site(backend=rig.raw_backend(answer)).get()

    assert (response.informational, response.status, response.text) == ([], 200, "ok")


@pytest.mark.parametrize("protocol", ["h1", "h2"])
def test_response_before_the_request_ends(rig, protocol):
    def refuse_early(wire):
        wire.read_request_head()
        wire.send_response(Response(413, body=b"too large"))
        wire.read_to_end()

    site = rig.site(pair=Pair(protocol), backend=rig.raw_backend(refuse_early))
    if protocol == "h1":
        request = Request("POST", headers={"content-length": "1000"}, body=[b"start"])
    else:
        request = Request("POST", body=iter(bytes, None))  # Never has anything to send.
    response = site.fetch(request)

    assert (response.status, response.text) == (413, "too large")
