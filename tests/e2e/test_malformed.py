"""Malformed or ambiguously framed HTTP is refused, and never forwarded."""

import pytest

from support import config
from support.message import KIB, Outgoing, Request
from support.site import Pair

POST = b"POST / HTTP/1.1\r\nHost: a\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"
FOLLOWER = b"GET /follower HTTP/1.1\r\nHost: a\r\n\r\n"


def cases(shared, stricter=None):
    """Parameters by name. Envoy lets the `stricter` ones through."""
    return [pytest.param(value, id=name) for name, value in shared.items()] + [
        pytest.param(value, id=name, marks=pytest.mark.differs)
        for name, value in (stricter or {}).items()
    ]


BAD_HEADS = cases(
    {
        "not-http": b"\x16\x03\x01\x02\x00\x01\x00\r\n\r\n",
        "bad-method": b"G@T / HTTP/1.1\r\nHost: a\r\n\r\n",
        "bad-version": b"GET / HTTP/1.x\r\nHost: a\r\n\r\n",
        "space-in-target": b"GET /a b HTTP/1.1\r\nHost: a\r\n\r\n",
        "control-in-target": b"GET /a\x01 HTTP/1.1\r\nHost: a\r\n\r\n",
        "relative-target": b"GET a/b HTTP/1.1\r\nHost: a\r\n\r\n",
        "no-host": b"GET / HTTP/1.1\r\nConnection: close\r\n\r\n",
        "fragment-in-target": b"GET /a#b HTTP/1.1\r\nHost: a\r\n\r\n",
        "bad-host": b"GET / HTTP/1.1\r\nHost: a b\r\n\r\n",
        "no-colon": POST + b"X-Name value\r\n\r\n",
        "empty-name": POST + b": value\r\n\r\n",
        "space-before-colon": POST + b"Content-Length : 0\r\n\r\n",
        "space-in-name": POST + b"X Name: value\r\n\r\n",
        "nul-in-value": POST + b"X-Name: a\0b\r\n\r\n",
        "length-and-chunked": POST + b"Content-Length: 5\r\n" + CHUNKED[len(POST) :] + b"0\r\n\r\n",
        "two-lengths": POST + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        "list-of-lengths": POST + b"Content-Length: 1, 2\r\n\r\nab",
        "negative-length": POST + b"Content-Length: -1\r\n\r\n",
        "signed-length": POST + b"Content-Length: +1\r\n\r\na",
        "hex-length": POST + b"Content-Length: 0x1\r\n\r\na",
        "empty-length": POST + b"Content-Length:\r\n\r\n",
        "huge-length": POST + b"Content-Length: 99999999999999999999999\r\n\r\n",
    },
    stricter={
        "two-hosts": b"GET / HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n",
        "bare-cr-in-value": POST + b"X-Name: a\rb\r\n\r\n",
        "folded-value": POST + b"X-Name: a\r\n b\r\n\r\n",
        "bare-lf": b"GET / HTTP/1.1\nHost: a\n\n",
    },
)
BAD_CODINGS = ["gzip", "identity", "xchunked", "gzip, chunked", "chunked, gzip", "chunked, chunked"]
BAD_CHUNKS = cases(
    {
        "not-hex": b"zz\r\nhello\r\n0\r\n\r\n",
        "empty-size": b"\r\nhello\r\n0\r\n\r\n",
        "negative-size": b"-5\r\nhello\r\n0\r\n\r\n",
        "prefixed-size": b"0x5\r\nhello\r\n0\r\n\r\n",
        "huge-size": b"10000000000000005\r\nhello\r\n0\r\n\r\n",
        "bare-lf-after-size": b"5\nhello\r\n0\r\n\r\n",
        "bare-lf-in-extension": b"5;a\nb\r\nhello\r\n0\r\n\r\n",
    },
    stricter={
        "overrun": b"3\r\nhello\r\n0\r\n\r\n",
    },
)

GET = [(":method", "GET"), (":scheme", "http"), (":authority", "a"), (":path", "/")]
BAD_HTTP2_HEADS = cases(
    {
        "no-method": GET[1:],
        "no-path": GET[:3],
        "two-paths": [*GET, (":path", "/other")],
        "unknown-pseudo-header": [*GET, (":other", "1")],
        "late-pseudo-header": [*GET[:3], ("x-name", "1"), GET[3]],
        "space-in-path": [*GET[:3], (":path", "/ HTTP/1.1")],
        "space-in-method": [(":method", "GET /other"), *GET[1:]],
        "upper-case-name": [*GET, ("X-Name", "1")],
        "line-break-in-value": [*GET, ("x-name", "a\r\nx-other: b")],
        "connection-header": [*GET, ("connection", "close")],
        "transfer-encoding": [*GET, ("transfer-encoding", "chunked")],
        "length-without-body": [*GET, ("content-length", "5")],
    }
)

OK = b"HTTP/1.1 200 OK\r\n"
BAD_RESPONSES = cases(
    {
        "not-http": b"SSH-2.0-OpenSSH\r\n\r\n",
        "bad-status": b"HTTP/1.1 abc OK\r\n\r\n",
        "space-in-name": OK + b"X Name: 1\r\nContent-Length: 0\r\n\r\n",
        "nul-in-value": OK + b"X-Name: a\0b\r\nContent-Length: 0\r\n\r\n",
        "bad-length": OK + b"Content-Length: many\r\n\r\n",
        "two-lengths": OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        "length-and-chunked": OK + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n",
        "unknown-coding": OK + b"Transfer-Encoding: gzip\r\n\r\n",
    },
    stricter={
        "short-status": b"HTTP/1.1 20 OK\r\nContent-Length: 0\r\n\r\n",
    },
)


@pytest.fixture(scope="module")
def shared_site(shared_rig):
    manager = config.hcm(
        max_request_headers_kb=8, common_http_protocol_options={"max_headers_count": 20}
    )
    return shared_rig.site(manager)


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


def refusal(site, data):
    """Sends `data` with a good request behind it, and returns the status of the only answer."""
    client = site.connect()
    client.send(data + FOLLOWER)
    status = client.finish().status
    assert status < 400 or client.read_to_end() == b""
    return status


def forwarded_before_a_good_request(site):
    assert site.get("/good").status == 200
    return [seen for seen in site.backend.requests if seen.path != "/good"]


@pytest.mark.parametrize("data", BAD_HEADS)
def test_bad_request_head(site, data):
    assert refusal(site, data) == 400
    assert forwarded_before_a_good_request(site) == []


@pytest.mark.parametrize("coding", BAD_CODINGS)
def test_unsupported_transfer_coding(site, coding):
    data = POST + f"Transfer-Encoding: {coding}\r\n\r\n0\r\n\r\n".encode()

    assert refusal(site, data) in (400, 501)
    assert forwarded_before_a_good_request(site) == []


@pytest.mark.parametrize("body", BAD_CHUNKS)
def test_bad_chunk(site, body):
    assert refusal(site, CHUNKED + body) == 400
    assert not any(seen.complete for seen in forwarded_before_a_good_request(site))


@pytest.mark.parametrize(
    "fields",
    [b"X-Large: " + b"x" * (9 * KIB) + b"\r\n", b"X-Many: 1\r\n" * 25],
    ids=["too-large", "too-many"],
)
def test_header_limits(site, fields):
    assert refusal(site, POST + fields + b"\r\n") == 431
    assert forwarded_before_a_good_request(site) == []


@pytest.mark.parametrize("fields", BAD_HTTP2_HEADS)
def test_bad_http2_request_head(site, fields):
    client = site.connect("h2")
    response = client.finish(client.start_raw(fields, Outgoing()))

    assert response.aborted or response.status == 400
    assert not any(seen.complete for seen in forwarded_before_a_good_request(site))


@pytest.mark.parametrize("length", ["3", "50"])
def test_http2_body_that_contradicts_its_length(site, length):
    request = Request("POST", headers={"content-length": length}, body=[b"0123456789"])
    response = site.fetch(request, "h2")

    assert response.aborted or response.status == 400
    assert not any(seen.complete for seen in forwarded_before_a_good_request(site))


@pytest.fixture(scope="module")
def site_of_bad_backend(shared_rig):
    def answer_with_the_request_body(wire):
        wire.send(wire.read_request().body)
        wire.read_to_end()

    return shared_rig.site(backend=shared_rig.raw_backend(answer_with_the_request_body))


@pytest.mark.parametrize("protocol", ["h1", "h2"])
@pytest.mark.parametrize("data", BAD_RESPONSES)
def test_bad_response_head(site_of_bad_backend, data, protocol):
    response = site_of_bad_backend.fetch(Request("POST", body=data), protocol)

    assert response.status == 502
    assert "reset reason: protocol error" in response.text


def test_bad_response_chunk_does_not_look_complete(site_of_bad_backend):
    data = OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\nzz\r\n"
    response = site_of_bad_backend.fetch(Request("POST", body=data), "h2")

    assert response.aborted or response.status == 502


def test_http1_backend_in_an_http2_cluster(rig):
    def answer(wire):
        wire.send(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n")
        wire.read_to_end()

    assert rig.site(pair=Pair("h1", "h2"), backend=rig.raw_backend(answer)).get().status == 502
