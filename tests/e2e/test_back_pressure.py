"""A reader that stops makes the sender stop, and holds up nobody else."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support import config
from support.backend import HOLD, echo
from support.http2 import Http2Client
from support.message import GIB, KIB, MIB, Payload, Request, Response
from support.net import dial
from support.site import ALL_PAIRS, Pair
from support.wait import wait_until_stalled

# The kernel's buffers on two connections hold well under this, and so must the proxy.
SIZE = 48 * MIB
MEMORY_LIMIT = 16 * MIB
WINDOWS = {"initial_stream_window_size": 256 * KIB, "initial_connection_window_size": MIB}


def start_site(rig, pair):
    manager = config.hcm(config.route(timeout="0s"), http2_protocol_options=WINDOWS)
    site = rig.site(manager, pair, upstream_options=WINDOWS if pair.upstream == "h2" else {})
    # Buffers that are set up once, on first use, are not growth.
    assert site.fetch(Request("POST", body=Payload(4 * MIB))).digest.size == 4 * MIB
    return site


def serve_download(site, payload):
    site.backend.handler = lambda seen: (
        Response(body=payload) if seen.path == "/download" else echo(seen)
    )


@pytest.mark.parametrize("pair", ALL_PAIRS, ids=str)
def test_slow_client_stops_the_backend(rig, pair):
    site = start_site(rig, pair)
    payload = Payload(SIZE)
    serve_download(site, payload)

    with site.proxy.memory_growth_below(MEMORY_LIMIT):
        client = site.connect()
        client.start(Request(path="/download"))
        assert wait_until_stalled(lambda: payload.taken) < SIZE
        assert site.fetch(Request("POST", body=b"other")).text == "other"
        assert client.finish().digest == payload.digest()


@pytest.mark.parametrize("pair", ALL_PAIRS, ids=str)
def test_slow_backend_stops_the_client(rig, pair):
    site = start_site(rig, pair)
    site.backend.handler = lambda seen: Response(body=repr(seen.digest).encode())
    payload = Payload(SIZE)

    with site.proxy.memory_growth_below(MEMORY_LIMIT), ThreadPoolExecutor() as pool:
        upload = pool.submit(site.fetch, Request("POST", headers=HOLD, body=payload))
        sent_while_held = wait_until_stalled(lambda: payload.taken)
        site.backend.release.set()
        assert sent_while_held < SIZE
        assert upload.result().text == repr(payload.digest())


@pytest.mark.parametrize("upstream", ["h1", "h2"])
def test_http2_client_that_grants_credit_but_does_not_read(rig, upstream):
    site = start_site(rig, Pair("h2", upstream))
    payload = Payload(SIZE)
    serve_download(site, payload)

    with (
        site.proxy.memory_growth_below(MEMORY_LIMIT),
        closing(Http2Client(dial(site.address), window=GIB)) as client,
    ):
        client.start(Request(path="/download"))
        assert wait_until_stalled(lambda: payload.taken) < SIZE
        assert client.finish().digest == payload.digest()


def assert_neighbours_flow(client):
    """Moves more than a connection window, so that credit lost to a stalled stream would show."""
    for _ in range(4):
        assert client.fetch(Request("POST", body=Payload(MIB))).digest == Payload(MIB).digest()


def pump_until_stalled(client, payload):
    def progress():
        client.pump()
        return payload.taken

    return wait_until_stalled(progress, quiet_polls=15)


@pytest.mark.parametrize("upstream", ["h1", "h2"])
def test_stalled_download_does_not_block_its_neighbours(rig, upstream):
    site = start_site(rig, Pair("h2", upstream))
    payload = Payload(SIZE)
    serve_download(site, payload)
    client = site.connect()
    stalled = client.start(Request(path="/download"))
    stalled.paused = True
    pump_until_stalled(client, payload)

    assert_neighbours_flow(client)
    assert payload.taken < SIZE
    stalled.paused = False
    assert client.finish(stalled).digest == payload.digest()


@pytest.mark.parametrize("upstream", ["h1", "h2"])
def test_stalled_upload_does_not_block_its_neighbours(rig, upstream):
    site = start_site(rig, Pair("h2", upstream))
    site.backend.forget()
    payload = Payload(SIZE)
    client = site.connect()
    stalled = client.start(Request("POST", headers=HOLD, body=payload))
    client.pump_until(lambda: site.backend.requests, "the upload to start")
    pump_until_stalled(client, payload)

    assert_neighbours_flow(client)
    assert payload.taken < SIZE
    site.backend.release.set()
    assert client.finish(stalled).status == 200
    assert site.backend.requests[0].digest == payload.digest()
