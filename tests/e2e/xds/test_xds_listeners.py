"""Adding, editing and removing listeners, and what that does to sockets and connections."""

from contextlib import closing
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed

from support import config
from support.backend import HOLD
from support.client import connect, fetch
from support.load import Load
from support.message import Request
from support.net import is_listening
from support.plugins import PluginDirectory, marker
from support.resources import CDS, LDS, listener, routes, static_cluster
from support.site import Site
from support.tunnel import WebSocketEcho, websocket
from support.wait import DEADLINE, wait_until

BRIEF_DRAIN = ["--drain-time-s", "1"]
WEBSOCKETS = [{"upgrade_type": "websocket"}]


def saying(node, text, tls=None, **fields):
    return listener(node.address, config.hcm(config.direct(text)), tls, **fields)


def outlast_a_drain(node):
    """Returns when a drain that began later than any so far has cut off its last connection."""
    address, backend = node.rig.address(), node.rig.backend()
    manager = config.hcm(config.route(cluster="witness"))
    node.push(static_cluster(backend.address, name="witness"))
    node.accepted(CDS)
    node.push(listener(address, manager, name="witness"))
    wait_until(lambda: is_listening(address), "the witness")
    with closing(connect(address)) as client:
        client.start(Request(headers=HOLD))
        backend.wait_for_requests(1)
        node.push(remove=[(LDS, "witness")])
        client.read_to_end()


def listening_sockets(address):
    """Their inode numbers."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return {row[9] for row in rows if row[1].endswith(f":{address.port:04X}") and row[3] == "0A"}


def test_a_listener_is_added_and_removed(either_serving, rig):
    node, address = either_serving, rig.address()
    node.push(listener(address, config.hcm(config.direct("second")), name="second"))
    wait_until(lambda: is_listening(address), "the new socket")
    assert fetch(address, Request()).text == "second"

    node.push(remove=[(LDS, "second")])

    wait_until(lambda: not is_listening(address), "the socket to close")
    assert node.get().text == "blue"


def test_an_edit_keeps_the_socket(serving, authority):
    sockets = listening_sockets(serving.address)
    assert sockets

    serving.push(saying(serving, "routes"))
    serving.wait_for("routes")
    serving.push(saying(serving, "limit", per_connection_buffer_limit_bytes=65536))
    serving.wait_for("limit")
    serving.push(saying(serving, "tls", config.downstream_tls(authority.issue("proxy.test"))))
    serving.tls = authority.client_context()
    serving.wait_for("tls")

    assert listening_sockets(serving.address) == sockets


def test_a_rename_keeps_the_socket(either_serving):
    node = either_serving
    sockets = listening_sockets(node.address)

    node.push(saying(node, "renamed", name="renamed"), remove=[(LDS, "ingress")])

    node.accepted(LDS)
    node.wait_for("renamed")
    assert listening_sockets(node.address) == sockets


def test_a_listener_moves_to_another_address(serving, rig):
    old, serving.address = serving.address, rig.address()

    serving.push(serving.listener())

    serving.wait_for("blue")
    wait_until(lambda: not is_listening(old), "the old socket to close")


def test_an_address_that_another_listener_has_is_refused(serving):
    serving.push(saying(serving, "intruder", name="second"))

    assert str(serving.address) in serving.rejected(LDS)
    assert serving.get().text == "blue"


def test_an_address_that_cannot_be_bound_is_refused(serving, green):
    serving.push(listener(green.address, config.hcm(), name="second"))

    assert "Address already in use" in serving.rejected(LDS)
    assert serving.get().text == "blue"


def test_an_unchanged_listener_is_left_alone(serving):
    client = serving.connect()
    assert client.fetch(Request()).text == "blue"

    serving.offer_again(LDS)

    serving.accepted(LDS)
    assert "connection" not in client.fetch(Request()).headers
    assert serving.proxy.stats()["listener_manager.listener_modified"] == 0


@pytest.mark.parametrize("protocol", ["h1", "h2"])
def test_new_routes_reach_open_connections(serving, protocol):
    client = serving.connect(protocol)
    assert client.fetch(Request()).text == "blue"

    serving.push(routes(config.direct("new")))

    wait_until(lambda: client.fetch(Request()).text == "new", "the new routes")


def test_a_request_in_flight_outlives_its_listener(serving, blue):
    client = serving.connect()
    client.start(Request(headers=HOLD))
    blue.wait_for_requests(1)

    serving.push(remove=[(LDS, "ingress")])
    wait_until(lambda: not is_listening(serving.address), "the socket to close")
    assert serving.proxy.stats()["listener_manager.total_listeners_draining"] == 1
    blue.release.set()

    assert client.finish().text == "blue"


@pytest.fixture
def echoing(node, rig, blue):
    """A proxy that drains quickly, and takes WebSockets at /ws."""
    echo = rig.enter_context(closing(WebSocketEcho(rig.address())))
    node.push_site(blue.address)
    node.push(
        node.listener(upgrade_configs=WEBSOCKETS),
        routes(config.route("/ws", "echo"), config.route()),
        static_cluster(echo.address, name="echo"),
    )
    node.start(args=BRIEF_DRAIN)
    return node


@pytest.mark.differs
def test_edits_of_routes_filters_and_logs_keep_connections(echoing, rig, blue):
    node = echoing
    stamp = config.header_mutation("stamp", response=[config.append("x-edited", "yes")])
    log = config.extension("file", "access_loggers.file.v3.FileAccessLog", path=str(rig.path("l")))
    manager = config.hcm(
        filters=[stamp, config.router()], access_log=[log], upgrade_configs=WEBSOCKETS
    )
    http1, http2, held = node.connect("h1"), node.connect("h2"), node.connect("h1")
    held.start(Request(headers=HOLD))
    blue.wait_for_requests(1)
    assert [client.fetch(Request()).text for client in (http1, http2)] == ["blue", "blue"]

    with websocket(node.address, "/ws") as tunnel:
        node.push(listener(node.address, manager))
        wait_until(lambda: "x-edited" in node.get().headers, "the edit")
        outlast_a_drain(node)

        tunnel.send("still here")
        assert tunnel.recv(DEADLINE) == "still here"
    assert all("x-edited" in client.fetch(Request()).headers for client in (http1, http2))
    assert not http2.goaway
    blue.release.set()
    assert "x-edited" not in held.finish().headers


@pytest.mark.parametrize("edit", ["tls", "network filter", "chain match"])
def test_other_edits_drain(echoing, authority, edit):
    node = echoing
    edited = node.listener(upgrade_configs=WEBSOCKETS)
    [chain] = edited["filter_chains"]
    if edit == "tls":
        chain["transport_socket"] = config.downstream_tls(authority.issue("proxy.test"))
    elif edit == "network filter":
        message = "filters.network.tcp_proxy.v3.TcpProxy"
        chain["filters"] = [config.extension("tcp", message, stat_prefix="tcp", cluster="backend")]
    else:
        chain["filter_chain_match"] = {"destination_port": node.address.port}
    idle = node.connect()
    assert idle.fetch(Request()).text == "blue"

    with websocket(node.address, "/ws") as tunnel:
        node.push(edited)

        with pytest.raises(ConnectionClosed):
            tunnel.recv(DEADLINE)
    assert idle.read_to_end() == b""
    node.proxy.wait_for_stats({"listener_manager.total_listeners_draining": 0})


def test_an_edit_of_one_chain_spares_the_other(node, authority):
    def with_other_chain(name):
        resource = saying(node, "kept")
        tls = config.downstream_tls(authority.issue(name))
        other = config.chain(config.hcm(), tls, filter_chain_match={"destination_port": 1})
        resource["filter_chains"].append(other)
        return resource

    node.push(with_other_chain("one.test"), static_cluster())
    node.start(args=BRIEF_DRAIN)
    client = node.connect()
    assert client.fetch(Request()).text == "kept"

    node.push(with_other_chain("two.test"))

    node.accepted(LDS)
    outlast_a_drain(node)
    assert "connection" not in client.fetch(Request()).headers


def test_edits_under_load_lose_nothing(serving):
    with Load(Site(serving.proxy, serving.address)) as load:
        for number in range(5):
            load.advance(5)
            serving.push(serving.listener(server_name=f"edit-{number}"))
            serving.accepted(LDS)
        load.advance(5)

    assert load.failures == []
    assert serving.get().headers["server"] == "edit-4"


@pytest.mark.plugins
def test_a_config_refused_for_want_of_a_plugin_loads_once_it_is_there(node, rig, blue):
    directory = PluginDirectory(rig)
    node.push_site(blue.address)
    proxy = node.start(args=directory.args)
    typed = {
        "@type": "type.googleapis.com/xds.type.v3.TypedStruct",
        "type_url": "type.googleapis.com/test.marker",
        "value": {"sign_body": False},
    }
    node.push(node.listener(filters=[{"name": "marker", "typed_config": typed}, config.router()]))
    assert "test.marker" in node.rejected(LDS)
    assert "marker" not in node.get().headers

    directory.put("marker", marker("v1"))
    proxy.reload()
    node.offer_again(LDS)

    node.accepted(LDS)
    wait_until(lambda: node.get().headers.get("marker") == "v1", "the filter to run")
    directory.put("marker", marker("v2"))
    proxy.reload()
    assert node.get().headers["marker"] == "v2"
