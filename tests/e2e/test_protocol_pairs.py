"""Every pair of HTTP/1.1 and HTTP/2, plain and over TLS, carries every shape of message."""

import random
import threading

import pytest

from support import config
from support.backend import BodyAbortedError, Fault
from support.message import KIB, MIB, Request, Response, gated
from support.site import ALL_PAIRS
from support.wait import POLL_INTERVAL, wait_until

TRAILERS = {"enable_trailers": True}


@pytest.fixture(scope="module", params=ALL_PAIRS, ids=str)
def shared_site(request, shared_rig):
    pair = request.param
    options = TRAILERS if pair.upstream == "h1" else {}
    return shared_rig.site(
        config.hcm(http_protocol_options=TRAILERS), pair, upstream_options=options
    )


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


def test_get(site):
    site.backend.handler = lambda _: Response(201, headers={"x-answer": "42"}, body=b"hello")
    response = site.get("/a/b?c=d%20e", authority="example.test:8080", headers={"x-ask": "6 x 7"})

    assert (response.status, response.text, response.complete) == (201, "hello", True)
    assert response.headers["x-answer"] == "42"
    assert response.headers["content-length"] == "5"
    seen = site.backend.last
    assert (seen.method, seen.path, seen.authority) == ("GET", "/a/b?c=d%20e", "example.test:8080")
    assert seen.headers["x-ask"] == "6 x 7"
    assert seen.headers["x-forwarded-proto"] == ("https" if site.pair.tls else "http")
    assert not seen.headers.names() & {"content-length", "transfer-encoding"}


def test_head_keeps_the_length_and_has_no_body(site):
    site.backend.handler = lambda _: Response(body=b"hello")
    client = site.connect()
    response = client.fetch(Request("HEAD"))

    assert (response.status, response.headers["content-length"], response.text) == (200, "5", "")
    assert client.fetch(Request()).text == "hello"


@pytest.mark.parametrize("status", [204, 304])
def test_statuses_without_a_body(site, status):
    site.backend.handler = lambda _: Response(status)
    client = site.connect()

    for _ in range(2):
        response = client.fetch(Request())
        assert (response.status, response.complete) == (status, True)
        assert "transfer-encoding" not in response.headers


def test_post_bodies_of_awkward_sizes(site):
    client = site.connect()
    for size in [1, 16 * KIB - 1, 16 * KIB, 16 * KIB + 1, 64 * KIB, 2 * MIB + 1]:
        body = random.Random(size).randbytes(size)
        response = client.fetch(Request("POST", body=body))

        assert site.backend.last.headers["content-length"] == str(size)
        assert response.complete
        assert response.body == body


def test_empty_post(site):
    response = site.fetch(Request("POST", headers={"content-length": "0"}))

    assert (response.status, response.text) == (200, "")
    assert site.backend.last.headers["content-length"] == "0"


def test_chunked_bodies_however_they_are_cut(site):
    client = site.connect()
    for seed in range(5):
        rng = random.Random(seed)
        pieces = [rng.randbytes(rng.choice([1, 2, 100, 5000, 70000])) for _ in range(12)]
        site.backend.handler = lambda _, pieces=pieces: Response(body=pieces[::-1])
        response = client.fetch(Request("POST", body=pieces))

        assert site.backend.last.body == b"".join(pieces)
        assert response.complete
        assert response.body == b"".join(pieces[::-1])


@pytest.mark.parametrize("body", [[b"some", b"data"], []], ids=["body", "no-body"])
def test_trailers(site, body):
    trailers = [("x-checksum", "abc"), ("x-count", "2")]
    response = site.fetch(Request("POST", body=body, trailers=trailers))

    assert list(site.backend.last.trailers) == trailers
    assert list(response.trailers) == trailers
    assert response.body == b"".join(body)


def test_repeated_and_empty_headers(site):
    cookies = [("set-cookie", "a=1"), ("set-cookie", "b=2")]
    site.backend.handler = lambda _: Response(headers=cookies)
    response = site.get(headers=[("x-many", "1"), ("x-empty", ""), ("x-many", "2")])

    assert site.backend.last.headers.get_all("x-many") == ["1", "2"]
    assert site.backend.last.headers["x-empty"] == ""
    assert response.headers.get_all("set-cookie") == ["a=1", "b=2"]


def test_large_headers(site):
    value = random.Random(0).randbytes(20 * KIB).hex()
    site.backend.handler = lambda seen: Response(headers={"x-large": seen.headers["x-large"]})

    assert site.get(headers={"x-large": value}).headers["x-large"] == value


def test_requests_in_flight_together_get_their_own_answers(site):
    client = site.connect()
    for number in range(20):
        client.start(Request("POST", f"/{number}", body=b"%d" % number))

    for number in range(20):
        response = client.finish()
        assert (response.headers["x-path"], response.text) == (f"/{number}", str(number))


def test_request_body_is_forwarded_before_it_ends(site):
    def body():
        yield b"first"
        while not (site.backend.requests and site.backend.last.body):
            yield b""
        yield b" second"

    assert site.fetch(Request("POST", body=body())).text == "first second"


def test_response_body_is_forwarded_before_it_ends(site):
    gate = threading.Event()
    site.backend.handler = lambda _: Response(
        headers={"content-length": "12"}, body=gated(b"first", gate, b" second")
    )
    client = site.connect()
    stream = client.start(Request())

    if site.pair.downstream == "h1":
        client.read_response_head()
        assert client.read_exactly(5) == b"first"
        gate.set()
        assert client.read_exactly(7) == b" second"
    else:
        client.pump_until(lambda: stream.received.body == b"first", "the first part")
        gate.set()
        assert client.finish().text == "first second"


def test_response_cut_short_does_not_look_complete(site):
    def body():
        yield b"partial"
        while not site.backend.release.wait(POLL_INTERVAL):
            yield b""
        raise BodyAbortedError

    site.backend.handler = lambda _: Response(body=body())
    client = site.connect()
    stream = client.start(Request())

    if site.pair.downstream == "h1":
        response = client.read_response_head()
        site.backend.release.set()
        client.read_body(response)
    else:
        client.pump_until(lambda: stream.received.status, "the response headers")
        site.backend.release.set()
        response = client.finish()
    assert (response.status, response.aborted) == (200, True)


def test_client_that_leaves_cancels_the_upstream_request(site):
    site.backend.handler = lambda _: Fault.HANG
    client = site.connect()
    client.start(Request())
    site.backend.wait_for_requests(1)
    client.close()

    seen = site.backend.last
    wait_until(lambda: seen.cancelled, "the cancellation")
    assert len(site.backend.requests) == 1
