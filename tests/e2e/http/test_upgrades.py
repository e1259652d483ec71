"""WebSocket and CONNECT, across HTTP/1 and HTTP/2."""

import random
from contextlib import closing

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from support import config
from support.config import route
from support.message import MIB, Request, Response
from support.server import Server
from support.tunnel import Http2Tunnel, WebSocketEcho, websocket
from support.variants import Variants
from support.wait import DEADLINE, wait_until

WEBSOCKET = [{"upgrade_type": "websocket"}]
CONNECT = [{"upgrade_type": "CONNECT"}]
BRISK = {"delayed_close_timeout": "0.02s"}
EXTENDED = {"http2_protocol_options": {"allow_connect": True}, **BRISK}
UPGRADE = {"connection": "upgrade", "upgrade": "websocket"}


def shout(sock, _peer):
    """Returns what it reads in upper case, and says a last word when its input ends."""
    while (data := sock.recv(65536)) and data != b"quit":
        sock.sendall(data.upper())
    sock.sendall(b"BYE")


@pytest.fixture(scope="module")
def server(shared_rig):
    return shared_rig.enter_context(closing(WebSocketEcho(shared_rig.address())))


@pytest.fixture(scope="module")
def shared_sites(shared_rig, server):
    tcp = shared_rig.enter_context(closing(Server(shared_rig.address(), shout)))
    terminate = [{"upgrade_type": "CONNECT", "connect_config": {}}]
    tunnels = [
        config.virtual_host(
            name,
            [f"{name}.test:1"],
            route({"connect_matcher": {}}, name, upgrade_configs=terminate),
        )
        for name in ["tcp", "refused"]
    ]
    hosts = [
        *tunnels,
        config.virtual_host(
            "all",
            ["*"],
            route("/off", "ws", upgrade_configs=[WEBSOCKET[0] | {"enabled": False}]),
            route("/idle", "ws", idle_timeout="0.3s"),
            route("/http"),
            route("/", "ws"),
        ),
    ]
    far = config.hcm(route_config={"virtual_hosts": hosts}, upgrade_configs=WEBSOCKET, **EXTENDED)
    inner = Variants(
        shared_rig,
        {"far": far},
        config.cluster(server.address, name="ws"),
        config.cluster(tcp.address, name="tcp"),
        config.cluster(shared_rig.address(), name="refused"),
    )

    def relay(cluster):
        routes = [route({"connect_matcher": {}}, cluster), route("/", cluster)]
        return config.hcm(*routes, upgrade_configs=WEBSOCKET + CONNECT, **EXTENDED)

    own_filters = [
        config.header_mutation("m", response=[config.append("x-ran", "1")]),
        config.router(),
    ]
    managers = {
        "via-h1": relay("h1"),
        "via-h2": relay("h2"),
        "opt-in": config.hcm(route("/on", "h1", upgrade_configs=WEBSOCKET), route(), **BRISK),
        "filters": config.hcm(
            route("/", "h1"), upgrade_configs=[WEBSOCKET[0] | {"filters": own_filters}], **BRISK
        ),
    }
    outer = Variants(
        shared_rig,
        managers,
        config.cluster(inner["far"].address, name="h1"),
        config.cluster(
            inner["far"].address, name="h2", http=config.speaks("h2", allow_connect=True)
        ),
    )
    return {"direct": inner["far"]} | {name: outer[name] for name in managers}


@pytest.fixture
def sites(shared_sites):
    return {name: site.fresh() for name, site in shared_sites.items()}


@pytest.fixture(params=["direct", "via-h1", "via-h2"])
def site(request, sites):
    """The proxy next to the backends, or one more in front of it, with that protocol between."""
    return sites[request.param]


def test_websocket_conversation(site, server):
    with websocket(site.address, "/chat?q", subprotocols=["chat"]) as client:
        for message in ["text", b"", random.Random(1).randbytes(MIB)]:
            client.send(message)
            assert client.recv(DEADLINE) == message
        assert client.ping().wait(DEADLINE)
        assert (client.subprotocol, server.connections[-1].request.path) == ("chat", "/chat?q")

        client.send("quit")
        with pytest.raises(ConnectionClosed) as closed:
            client.recv(DEADLINE)
        assert closed.value.rcvd.code == 4000


def test_idle_websocket_is_closed(sites):
    with websocket(sites["direct"].address, "/idle") as client, pytest.raises(ConnectionClosed):
        client.recv(DEADLINE)


def test_route_can_forbid_websockets(sites):
    with pytest.raises(InvalidStatus, match="403"), websocket(sites["direct"].address, "/off"):
        pass


def test_route_can_allow_websockets(sites):
    with websocket(sites["opt-in"].address, "/on") as client:
        assert client.response.status_code == 101
    assert sites["opt-in"].get(headers=UPGRADE).status == 403


def test_upgrades_can_have_their_own_filters(sites):
    with websocket(sites["filters"].address) as client:
        assert client.response.headers["x-ran"] == "1"
    assert "x-ran" not in sites["filters"].get("/http").headers


def test_other_upgrades_are_forbidden_but_h2c_is_ignored(sites):
    site = sites["direct"]
    h2c = {"connection": "upgrade, http2-settings", "upgrade": "h2c", "http2-settings": ""}

    assert site.get("/http", headers=UPGRADE | {"upgrade": "other"}).status == 403
    assert not site.forwarded("/http", headers=h2c).headers.names() & h2c.keys()


def test_bytes_after_a_refused_upgrade_are_not_a_request(sites):
    site = sites["direct"]
    site.backend.handler = lambda _: Response(401, body=b"no")
    client = site.connect()
    response = client.fetch(Request(path="/http", headers=UPGRADE))
    assert (response.status, response.text) == (401, "no")

    client.send(b"GET /http/smuggled HTTP/1.1\r\nHost: a\r\n\r\n")
    assert client.read_to_end() == b""
    assert [seen.path for seen in site.backend.requests] == ["/http"]


def test_websocket_from_an_http2_client(site):
    pseudo = {":protocol": "websocket", ":scheme": "http", ":authority": "a.test", ":path": "/"}
    handshake = {"sec-websocket-version": "13", "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA=="}
    client = site.connect("h2")
    client.pump_until(lambda: client.h2.remote_settings.enable_connect_protocol, "the setting")
    tunnel = Http2Tunnel(client, pseudo | handshake)

    assert tunnel.received.status == 200
    assert not tunnel.received.headers.names() & UPGRADE.keys()
    assert tunnel.exchange(b"\x81\x82\0\0\0\0hi", 4) == b"\x81\x02hi"


def test_upgrade_stats(sites):
    proxy = sites["direct"].proxy
    total, active = (f"http.far.downstream_cx_upgrades_{kind}" for kind in ["total", "active"])
    before = proxy.stats()[total]

    with websocket(sites["direct"].address):
        assert proxy.stats()[total] == before + 1
        assert wait_until(lambda: proxy.stats()[active], "an active upgrade")


def test_connect_from_an_http1_client(site):
    client = site.connect()
    client.send(b"CONNECT tcp.test:1 HTTP/1.1\r\nHost: tcp.test:1\r\n\r\nearly")
    head = client.read_response_head()

    assert head.status == 200
    assert not head.headers.names() & {"content-length", "transfer-encoding"}
    assert client.read_exactly(5) == b"EARLY"
    client.send(b"quit")
    assert client.read_exactly(3) == b"BYE"
    assert client.read_to_end() == b""


def test_connect_from_an_http2_client(site):
    tunnel = Http2Tunnel(site.connect("h2"), {":authority": "tcp.test:1"})

    assert tunnel.received.status == 200
    assert tunnel.exchange(b"x" * MIB, MIB) == b"X" * MIB


@pytest.mark.parametrize("name", ["direct", "via-h2"])
def test_http2_tunnel_can_be_half_closed(sites, name):
    tunnel = Http2Tunnel(sites[name].connect("h2"), {":authority": "tcp.test:1"})
    tunnel.finish()

    assert (tunnel.received.text, tunnel.received.complete) == ("BYE", True)


@pytest.mark.parametrize(("target", "status"), [("refused.test:1", 503), ("other.test:1", 404)])
def test_connect_that_fails(site, target, status):
    client = site.connect()
    client.start(Request("CONNECT", target, target))

    assert client.read_response_head().status == status


@pytest.mark.differs
def test_websocket_uses_http1_when_the_backend_lacks_extended_connect(rig, server, authority):
    tls = config.downstream_tls(authority.issue("backend.test"), alpn_protocols=["h2", "http/1.1"])
    manager = config.hcm(upgrade_configs=WEBSOCKET)
    far = rig.serve(manager, config.cluster(server.address), tls=tls)
    trusting = config.upstream_tls(sni="backend.test", validation_context=config.trust(authority))
    near = rig.serve(manager, config.cluster(far.address, http={"auto_config": {}}, tls=trusting))

    with websocket(near.address) as client:
        client.send("hi")
        assert client.recv(DEADLINE) == "hi"
