"""What is particular to HTTP/2: settings, resets, cookies and flow control."""

import pytest
from h2.events import PingAckReceived

from support import config
from support.backend import Fault, echo
from support.message import KIB, Request
from support.site import Pair
from support.wait import wait_until

OPTIONS = {
    "max_concurrent_streams": 7,
    "initial_stream_window_size": 128 * KIB,
    "initial_connection_window_size": 256 * KIB,
}


@pytest.fixture(scope="module", params=[Pair("h2", "h1"), Pair("h2", "h2")], ids=str)
def shared_site(request, shared_rig):
    return shared_rig.site(config.hcm(http2_protocol_options=OPTIONS), request.param)


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


def test_settings_come_from_the_config(site):
    client = site.connect()
    client.fetch(Request())

    assert client.h2.remote_settings.max_concurrent_streams == 7
    assert client.h2.remote_settings.initial_window_size == 128 * KIB
    assert client.h2.outbound_flow_control_window == 256 * KIB


def test_ping(site):
    client = site.connect()
    client.h2.ping(b"12345678")
    client.flush()

    events = []
    while not (acks := [event for event in events if isinstance(event, PingAckReceived)]):
        data = client.sock.recv(4096)
        assert data
        events = client.h2.receive_data(data)
    assert acks[0].ping_data == b"12345678"


def test_reset_cancels_one_stream_only(site):
    site.backend.handler = lambda seen: Fault.HANG if seen.path == "/hang" else echo(seen)
    client = site.connect()
    stream = client.start(Request(path="/hang"))
    site.backend.wait_for_requests(1)
    seen = site.backend.last
    client.reset(stream)

    assert client.fetch(Request("POST", body=b"next")).text == "next"
    wait_until(lambda: seen.cancelled, "the cancellation")


def test_expect_continue_is_answered_by_the_proxy(site):
    def body():
        while not stream.received.informational:
            yield b""
        yield b"hi"

    client = site.connect()
    stream = client.start(Request("POST", headers={"expect": "100-continue"}, body=body()))
    response = client.finish()

    assert (response.informational, response.text) == ([100], "hi")


def test_cookie_pieces_are_joined(site):
    seen = site.forwarded(headers=[("cookie", "a=1"), ("x-between", "1"), ("cookie", "b=2")])

    assert seen.headers.get_all("cookie") == ["a=1; b=2"]


@pytest.mark.differs
def test_cookie_pieces_count_as_one_header(site):
    pieces = [f"c{number}=1" for number in range(150)]
    seen = site.forwarded(headers=[("cookie", piece) for piece in pieces])

    assert seen.headers["cookie"] == "; ".join(pieces)


def test_padded_data(site):
    client = site.connect()
    stream = client.start(Request("POST", body=iter(bytes, None)))
    stream.pieces = iter([b"!"])
    client.h2.send_data(stream.id, b"padded", pad_length=200)

    assert client.finish().text == "padded!"


def test_te_trailers_is_forwarded(site):
    assert site.forwarded(headers={"te": "trailers"}).headers["te"] == "trailers"
