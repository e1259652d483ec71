"""TCP, gRPC, Redis and Thrift checks of real servers; and reloading checkers and balancers."""

import contextlib
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_health.v1 import health, health_pb2_grpc
from thrift.protocol import TBinaryProtocol, TCompactProtocol, THeaderProtocol
from thrift.Thrift import TApplicationException, TMessageType, TType
from thrift.transport import TSocket, TTransport

from support import config, fleet
from support.fleet import health_check, host, wait_for_health
from support.load import Load
from support.net import dial, is_listening
from support.plugins import wait_until_drained
from support.server import Server
from support.wait import wait_until

FAILED = "/failed_active_hc"


def custom(kind, **fields):
    message = f"health_checkers.{kind}.v3.{kind.title()}"
    return {"custom_health_check": config.extension(kind, message, **fields)}


# Each of these starts a server, and returns its address, a check, and a switch for its health.


def http_server(rig):
    member = fleet.Member(rig, 0)
    return member.address, {}, lambda up: setattr(member.health, "status", 200 if up else 503)


def tcp_server(rig):
    member = fleet.Member(rig, 0)
    return (
        member.address,
        {"tcp_health_check": {}},
        lambda up: member.start() if up else member.stop(),
    )


def grpc_server(rig):
    address, servicer = rig.address(), health.HealthServicer()
    server = grpc.server(ThreadPoolExecutor(2))
    health_pb2_grpc.add_HealthServicer_to_server(servicer, server)
    server.add_insecure_port(str(address))
    server.start()
    rig.callback(lambda: server.stop(0).wait())

    def switch(up):
        servicer.set("shop", "SERVING" if up else "NOT_SERVING")

    switch(True)
    return address, {"grpc_health_check": {"service_name": "shop"}}, switch


def start_redis(rig):
    address = rig.address()
    command = ["redis-server", "--bind", address.host, "--port", str(address.port), "--save", ""]
    # Debian's redis-server is a link to this program, in a package that would start a service.
    process = rig.enter_context(
        subprocess.Popen(
            command, executable="redis-check-rdb", cwd=rig.directory, stdout=subprocess.DEVNULL
        )
    )
    rig.callback(process.terminate)
    wait_until(lambda: is_listening(address), "Redis to listen")
    admin = rig.enter_context(dial(address))

    def run(line):
        admin.sendall(line + b"\r\n")
        assert admin.recv(100)[:1] in b"+:"

    return address, run


def redis_key_server(rig):
    address, run = start_redis(rig)
    return (
        address,
        custom("redis", key="down"),
        lambda up: run(b"DEL down" if up else b"SET down 1"),
    )


def redis_ping_server(rig):
    address, run = start_redis(rig)
    return (
        address,
        custom("redis"),
        lambda up: run(b"ACL SETUSER default " + (b"+ping" if up else b"-ping")),
    )


def redis_by_tcp_server(rig):
    address, _, switch = redis_key_server(rig)
    check = {"send": {"text": b"EXISTS down\r\nQUIT\r\n".hex()}, "receive": [{"text": b":0".hex()}]}
    return address, {"tcp_health_check": check, "reuse_connection": False}, switch


def thrift_wire(sock, transport, protocol):
    stream = TSocket.TSocket()
    stream.setHandle(sock)
    if transport == "HEADER":
        return THeaderProtocol.THeaderProtocolFactory().getProtocol(stream)
    framing = (
        TTransport.TFramedTransport if transport == "FRAMED" else TTransport.TBufferedTransport
    )
    if protocol == "COMPACT":
        return TCompactProtocol.TCompactProtocol(framing(stream))
    strict = protocol == "BINARY"
    return TBinaryProtocol.TBinaryProtocol(framing(stream), strictRead=strict, strictWrite=strict)


def thrift_server(rig, transport="FRAMED", protocol="BINARY", declared=False):
    """Serves `bool ping()`. When down it raises an exception, which it may have declared."""
    down = threading.Event()

    def answer(wire):
        name, kind, sequence = wire.readMessageBegin()
        assert (name, kind) == ("ping", TMessageType.CALL)
        wire.skip(TType.STRUCT)
        wire.readMessageEnd()
        fails = down.is_set()
        if fails and not declared:
            wire.writeMessageBegin(name, TMessageType.EXCEPTION, sequence)
            TApplicationException(message="down").write(wire)
        else:
            wire.writeMessageBegin(name, TMessageType.REPLY, sequence)
            wire.writeStructBegin("result")
            wire.writeFieldBegin("field", TType.STRUCT if fails else TType.BOOL, int(fails))
            TApplicationException(message="down").write(wire) if fails else wire.writeBool(True)
            wire.writeFieldEnd()
            wire.writeFieldStop()
            wire.writeStructEnd()
        wire.writeMessageEnd()
        wire.trans.flush()

    def serve(sock, _peer):
        with contextlib.suppress(TTransport.TTransportException):
            answer(thrift_wire(sock, transport, protocol))
        while sock.recv(100):
            pass

    server = rig.enter_context(contextlib.closing(Server(rig.address(), serve)))
    check = custom("thrift", method_name="ping", transport=transport, protocol=protocol)
    check["reuse_connection"] = False  # Envoy follows a call with bytes that spoil the next.
    return server.address, check, lambda up: down.clear() if up else down.set()


def checked_cluster(address, check):
    http = config.speaks("h2") if "grpc_health_check" in check else None
    return config.cluster(address, name="checked", http=http, **health_check(**check))


def assert_follows_health(rig, address, check, switch):
    proxy = rig.proxy([], [checked_cluster(address, check)])
    assert fleet.health_flags(proxy, address, "checked") == "healthy"
    switch(False)
    wait_for_health(proxy, address, FAILED, "checked")
    switch(True)
    wait_for_health(proxy, address, "healthy", "checked")


@pytest.mark.parametrize(
    "server", [tcp_server, grpc_server, redis_key_server, redis_ping_server, redis_by_tcp_server]
)
def test_checker_follows_health(rig, server):
    assert_follows_health(rig, *server(rig))


def test_redis_check_logs_in(rig):
    address, run = start_redis(rig)
    run(b"CONFIG SET requirepass right")

    def cluster(password):
        message = "filters.network.redis_proxy.v3.RedisProtocolOptions"
        login = config.typed(message, auth_password={"inline_string": password})
        options = {"typed_extension_protocol_options": {"envoy.filters.network.redis_proxy": login}}
        # Only the first check, made while the cluster warms, can admit the endpoint.
        check = custom("redis") | {"healthy_threshold": 1_000_000}
        return checked_cluster(address, check) | options | {"name": password}

    proxy = rig.proxy([], [cluster("right"), cluster("wrong")])

    assert fleet.health_flags(proxy, address, "right") == "healthy"
    assert fleet.health_flags(proxy, address, "wrong") == FAILED


@pytest.mark.parametrize(
    ("transport", "protocol", "declared"),
    [
        ("FRAMED", "BINARY", False),
        ("FRAMED", "LAX_BINARY", False),
        ("FRAMED", "COMPACT", True),
        ("HEADER", "BINARY", False),
        ("HEADER", "COMPACT", True),
        # Envoy 1.40 aborts on these.
        pytest.param("UNFRAMED", "BINARY", True, marks=pytest.mark.differs),
        pytest.param("UNFRAMED", "COMPACT", False, marks=pytest.mark.differs),
    ],
)
def test_thrift_follows_health(rig, transport, protocol, declared):
    assert_follows_health(rig, *thrift_server(rig, transport, protocol, declared))


def reload_under_load(site, plugin, between):
    with Load(site) as load:
        for _ in range(3):
            load.advance()
            assert site.proxy.reload(f"name={plugin}&force")["changed"]
            between()
        load.advance()
    wait_until_drained(site.proxy)
    assert not load.failures


@pytest.mark.plugins
@pytest.mark.parametrize(
    "server", [http_server, tcp_server, grpc_server, redis_key_server, thrift_server]
)
def test_checker_reloads_and_health_stays(rig, server):
    (up, check, _), (down, _, switch) = server(rig), server(rig)
    cluster = checked_cluster(up, check | {"healthy_threshold": 1_000_000})
    cluster["load_assignment"]["endpoints"][0]["lb_endpoints"].append(config.endpoint(down))
    site = rig.serve(config.hcm(), config.cluster(rig.backend().address), cluster, workers=2)
    switch(False)
    wait_for_health(site.proxy, down, FAILED, "checked")
    switch(True)  # It is far from the threshold, so only a loss of its history would let it in.

    def health_is_kept():
        fleet.wait_for_more(site.proxy, "cluster.checked.health_check.success", 4)
        assert fleet.health_flags(site.proxy, up, "checked") == "healthy"
        assert fleet.health_flags(site.proxy, down, "checked") == FAILED

    reload_under_load(site, server.__name__.split("_")[0] + "_health_check", health_is_kept)


@pytest.mark.plugins
@pytest.mark.parametrize(
    "plugin", ["round_robin", "least_request", "random", "ring_hash", "maglev", "subset"]
)
def test_balancer_reloads_and_health_stays(rig, plugin):
    m = fleet.members(rig, 3)
    m[2].status = m[2].health.status = 503
    subsets = {"fallback_policy": "ANY_ENDPOINT", "subset_selectors": [{"keys": ["a"]}]}
    fields = {"lb_subset_config": subsets} if plugin == "subset" else {"lb_policy": plugin.upper()}
    check = health_check(interval="600s", no_traffic_interval="600s")
    cluster = config.cluster(host(m[0], 2), host(m[1]), host(m[2]), **fields, **check)
    site = rig.serve(config.hcm(), cluster, workers=2)

    def health_is_kept():
        assert fleet.health_flags(site.proxy, m[2].address) == FAILED

    reload_under_load(site, plugin, health_is_kept)
    assert len(m[2].backend.requests) == 1
