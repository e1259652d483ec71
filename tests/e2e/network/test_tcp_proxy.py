"""Connections that tcp_proxy joins to a backend's."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest

from support import config
from support.access_log import AccessLog
from support.message import KIB, MIB
from support.net import dial
from support.plugins import wait_until_drained
from support.server import Server
from support.variants import launch
from support.wait import DEADLINE, wait_until, wait_until_stalled

# The kernel's buffers on two connections hold well under this, and so must the proxy.
FLOOD = 48 * MIB
MEMORY_LIMIT = 16 * MIB
COLUMNS = {
    "cluster": "%UPSTREAM_CLUSTER%",
    "flags": "%RESPONSE_FLAGS%",
    "received": "%BYTES_RECEIVED%",
    "sent": "%BYTES_SENT%",
    "client": "<%DOWNSTREAM_REMOTE_ADDRESS% %DOWNSTREAM_LOCAL_PORT%>",
}


def echo(sock, _peer):
    while data := sock.recv(64 * KIB):
        sock.sendall(data)


def read_to_end(sock):
    return b"".join(iter(lambda: sock.recv(MIB), b""))


def exchange(sock, data):
    sock.sendall(data)
    answer = b""
    while len(answer) < len(data) and (piece := sock.recv(64 * KIB)):
        answer += piece
    return answer


def tcp_proxy(name, **fields):
    message = "filters.network.tcp_proxy.v3.TcpProxy"
    return config.extension("envoy.filters.network.tcp_proxy", message, stat_prefix=name, **fields)


class Flood:
    def __init__(self):
        self.sent = 0

    def __call__(self, sock, _peer=None):
        while self.sent < FLOOD:
            sock.sendall(bytes(64 * KIB))
            self.sent += 64 * KIB
        sock.shutdown(socket.SHUT_WR)


class Relays:
    """A proxy with a listener for each case. The backend runs `script` on each connection."""

    def __init__(self, rig, **options):
        self.script = echo
        self.log = AccessLog(rig, {"json_format": COLUMNS})

        def serve(script, tls=None):
            return rig.enter_context(closing(Server(rig.address(), script, tls))).address

        backend = serve(lambda sock, peer: self.script(sock, peer))
        secure = serve(echo, rig.authority.issue("backend.test").server_context())
        other = serve(lambda sock, _: sock.sendall(b"other"))
        trust = config.trust(rig.authority)
        clusters = [
            config.cluster(backend),
            config.cluster(other, name="other"),
            config.cluster(name="empty"),
            config.cluster(rig.address(), name="refused"),
            config.cluster(rig.address(), backend, name="half-dead"),
            config.cluster(
                backend, name="full", circuit_breakers={"thresholds": [{"max_connections": 0}]}
            ),
            config.cluster(
                secure,
                name="secure",
                tls=config.upstream_tls(sni="backend.test", validation_context=trust),
            ),
        ]
        shares = [{"name": "backend", "weight": 1}, {"name": "other", "weight": 1}]
        plain = {"cluster": "backend"}
        cases = {
            **{name: {"cluster": name} for name in ["empty", "full", "missing", "secure"]},
            **dict.fromkeys(["plain", "counted", "tls"], plain),
            "tls-secure": {"cluster": "secure"},
            "refused": {"cluster": "refused", "max_connect_attempts": 3},
            "half-dead": {"cluster": "half-dead", "max_connect_attempts": 2},
            "weighted": {"weighted_clusters": {"clusters": shares}},
            "idle": plain | {"idle_timeout": "0.1s"},
            "brief": plain | {"max_downstream_connection_duration": "0.2s"},
            "periodic": plain | {"access_log_options": {"access_log_flush_interval": "0.02s"}},
            "eager": plain | {"access_log_options": {"flush_access_log_on_connected": True}},
        }
        self._addresses = {name: rig.address() for name in cases}
        self._client_tls = rig.authority.client_context()
        tls = config.downstream_tls(rig.authority.issue("proxy.test"))
        listeners = []
        for name, fields in cases.items():
            relay = tcp_proxy(name, access_log=[self.log.config], **fields)
            chain = config.chain(relay, tls if name.startswith("tls") else None)
            listeners.append(config.listener(self._addresses[name], chain, name=name))
        self.proxy = launch(rig, listeners, clusters, **options)

    def dial(self, name):
        tls = self._client_tls if name.startswith("tls") else None
        self._last_port = self._addresses[name].port
        return dial(self._addresses[name], tls, "proxy.test")

    def entries(self, client, count=1):
        """Waits for log entries about the last client, which has this address."""
        # The kernel may give two clients one port if they dial different listeners.
        tag = "<{}:{} {}>".format(*client, self._last_port)
        wait_until(lambda: len(self.log.lines(tag)) >= count, "the connection's log entries")
        return [json.loads(line) for line in self.log.lines(tag)]


@pytest.fixture(scope="module")
def shared_relays(shared_rig):
    return Relays(shared_rig)


@pytest.fixture
def relays(shared_relays):
    shared_relays.script = echo
    return shared_relays


@pytest.mark.parametrize("name", ["plain", "tls", "secure", "tls-secure"])
def test_bytes_pass_both_ways(relays, name):
    with relays.dial(name) as client:
        for data in [b"x", bytes(range(256)) * 128, b"GET / HTTP/9\r\n\0"] * 8:
            assert exchange(client, data) == data


def test_backend_may_speak_first(relays):
    relays.script = lambda sock, _: sock.sendall(b"220 hello")

    with relays.dial("plain") as client:
        assert read_to_end(client) == b"220 hello"


@pytest.mark.parametrize("data", [b"", b"question"], ids=len)
def test_backend_answers_after_the_client_has_finished(relays, data):
    relays.script = lambda sock, _: sock.sendall(b"got " + read_to_end(sock))

    with relays.dial("plain") as client:
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        assert read_to_end(client) == b"got " + data


def test_client_goes_on_after_the_backend_has_finished(relays):
    sizes = []

    def listen(sock, _peer):
        sock.shutdown(socket.SHUT_WR)
        sizes.append(len(read_to_end(sock)))

    relays.script = listen
    with relays.dial("plain") as client:
        assert read_to_end(client) == b""
        client.sendall(bytes(8 * MIB))

    assert wait_until(lambda: sizes, "the backend to read it all") == [8 * MIB]


def test_client_that_has_finished_may_read_slowly(relays):
    relays.script = flood = Flood()

    with relays.dial("plain") as client:
        client.shutdown(socket.SHUT_WR)
        assert wait_until_stalled(lambda: flood.sent) < FLOOD
        assert len(read_to_end(client)) == FLOOD


def test_slow_client_stops_the_backend(relays):
    relays.script = flood = Flood()

    with relays.proxy.memory_growth_below(MEMORY_LIMIT), relays.dial("plain") as client:
        assert wait_until_stalled(lambda: flood.sent) < FLOOD
        assert len(read_to_end(client)) == FLOOD


def test_slow_backend_stops_the_client(relays):
    gate, flood = Event(), Flood()

    def count_later(sock, _peer):
        gate.wait(DEADLINE)
        sock.sendall(b"%d" % len(read_to_end(sock)))

    relays.script = count_later
    with (
        relays.proxy.memory_growth_below(MEMORY_LIMIT),
        relays.dial("plain") as client,
        ThreadPoolExecutor() as pool,
    ):
        upload = pool.submit(flood, client)
        sent_while_held = wait_until_stalled(lambda: flood.sent)
        gate.set()
        upload.result()
        assert sent_while_held < FLOOD
        assert int(read_to_end(client)) == FLOOD


def test_weighted_clusters(relays):
    relays.script = lambda sock, _: sock.sendall(b"backend")

    def answer():
        with relays.dial("weighted") as client:
            return read_to_end(client)

    assert {answer() for _ in range(40)} == {b"backend", b"other"}


def test_failure_to_connect_is_retried(relays):
    for _ in range(4):
        with relays.dial("half-dead") as client:
            assert exchange(client, b"early") == b"early"


@pytest.mark.parametrize(
    ("name", "flags", "stats"),
    [
        ("missing", "NC", {"tcp.missing.downstream_cx_no_route": 1}),
        ("empty", "UH", {}),
        ("full", "URX", {"cluster.full.upstream_cx_overflow": 1}),
        ("refused", "UF,URX", {"cluster.refused.upstream_cx_connect_fail": 3}),
        ("idle", "-", {"tcp.idle.idle_timeout": 1}),
        ("brief", "DT", {"tcp.brief.max_downstream_connection_duration": 1}),
    ],
)
def test_connection_that_the_proxy_ends(relays, name, flags, stats):
    with relays.dial(name) as client:
        address = client.getsockname()
        assert read_to_end(client) == b""

    assert set(relays.entries(address)[-1]["flags"].split(",")) == set(flags.split(","))
    relays.proxy.wait_for_stats(stats)


def test_log_and_stats(relays):
    relays.script = lambda sock, _: sock.sendall(read_to_end(sock) * 2)
    with relays.dial("counted") as client:
        address = client.getsockname()
        client.sendall(b"abc")
        client.shutdown(socket.SHUT_WR)
        read_to_end(client)
    entry = relays.entries(address)[-1]

    assert (entry["cluster"], entry["received"], entry["sent"]) == ("backend", 3, 6)
    counts = {"total": 1, "rx_bytes_total": 3, "tx_bytes_total": 6}
    relays.proxy.wait_for_stats({f"tcp.counted.downstream_cx_{k}": v for k, v in counts.items()})


@pytest.mark.parametrize(("name", "count"), [("periodic", 3), ("eager", 1)])
def test_open_connection_is_logged(relays, name, count):
    with relays.dial(name) as client:
        assert exchange(client, b"hi") == b"hi"
        assert relays.entries(client.getsockname(), count)[-1]["cluster"] == "backend"


@pytest.mark.plugins
def test_reload_under_load_leaves_old_connections_on_the_old_generation(rig):
    relays = Relays(rig, workers=2)
    stop = Event()
    served = []

    def churn():
        while not stop.is_set():
            with relays.dial("plain") as client:
                served.append(exchange(client, b"load"))

    with relays.dial("plain") as old, ThreadPoolExecutor() as pool:
        assert exchange(old, b"before") == b"before"
        load = pool.submit(churn)
        try:
            for _ in range(3):
                relays.proxy.reload("name=tcp_proxy&force")
                goal = len(served) + 5
                wait_until(lambda goal=goal: len(served) >= goal or load.done(), "more load")
        finally:
            stop.set()
        load.result()

        def generations():
            return {one["generation"] for one in relays.proxy.plugins()["tcp_proxy"]["generations"]}

        wait_until(lambda: generations() == {1, 4}, "the generations in between to unload")
        assert exchange(old, b"after") == b"after"

    assert set(served) == {b"load"}
    wait_until_drained(relays.proxy)
