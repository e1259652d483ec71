"""redis_proxy over a Redis Cluster of three primaries."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

import pytest

from support import config, redis
from support.discovery import custom_cluster, hosts, reload, wait_for_hosts
from support.dns import resolver_config
from support.net import Address
from support.plugins import wait_until_drained
from support.redis import Client, Error, Node, cli, connect
from support.wait import wait_until

KEYS = [f"key{n}" for n in range(30)]


def join(node, others):
    for other in others:
        node.cli("CLUSTER", "MEET", other.address.host, other.address.port, other.bus.port)


def wait_for_agreement(nodes):
    def agree():
        views = {node.cli("CLUSTER", "SLOTS") for node in nodes}
        return len(views) == 1 and all("state:ok" in n.cli("CLUSTER", "INFO") for n in nodes)

    wait_until(agree, "the nodes to agree")


@pytest.fixture(scope="module")
def nodes(shared_rig):
    nodes = [Node(shared_rig, clustered=True) for _ in range(3)]
    for index, node in enumerate(nodes):
        node.cli("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
        node.cli("CLUSTER", "ADDSLOTSRANGE", index * 5462, min(index * 5462 + 5461, 16383))
    for index, node in enumerate(nodes):
        join(node, nodes[:index])
    wait_for_agreement(nodes)
    return nodes


@pytest.fixture
def serve(rig, nodes, resolver):
    for node in nodes:
        node.cli("FLUSHALL")
    resolver.records["redis.test"] = ["127.0.0.1"]

    def start(settings=None, **own):
        seed = config.cluster(Address("redis.test", nodes[0].address.port))
        cluster = custom_cluster(
            "envoy.clusters.redis",
            "clusters.redis.v3.RedisClusterConfig",
            {"cluster_refresh_rate": "600s", "redirect_refresh_interval": "0.01s"} | own,
            load_assignment=seed["load_assignment"],
            dns_lookup_family="V4_ONLY",
            **resolver_config(resolver.address),
        )
        settings = {"enable_redirection": True} | (settings or {})
        proxy, address = redis.serve(rig, cluster, settings=settings, workers=2)
        wait_until(lambda: cli(address, "DEL", "ready") == "0", "the slots")
        return proxy, address

    return start


@contextmanager
def counting(address):
    """Counts up every key while the block runs. No step may be lost, repeated or refused."""
    stopping = Event()
    rounds = []

    def run():
        for number in itertools.count(1):
            with closing(Client(address)) as client:
                replies = client.pipeline([["INCR", key] for key in KEYS])
            assert replies == [number] * len(KEYS)
            rounds.append(number)
            if stopping.wait(0.002):
                return

    def advance():
        goal = len(rounds) + 5
        wait_until(lambda: len(rounds) >= goal or load.done(), "more rounds")

    with ThreadPoolExecutor() as pool:
        load = pool.submit(run)
        try:
            yield advance
        finally:
            stopping.set()
        load.result()


def owner(nodes, key):
    return next(node for node in nodes if node.cli("EXISTS", key) == "1")


def redirections(proxy):
    return proxy.stats().get("cluster.backend.upstream_internal_redirect_succeeded_total", 0)


def test_keys_go_straight_to_their_slots(serve, nodes):
    proxy, address = serve()
    wait_for_hosts(proxy, *[node.address for node in nodes])
    keys = [*KEYS, "{a}1", "{}a", "a{b", "{{a}}", "é"]
    assert cli(address, "MSET", *[word for key in keys for word in (key, key)]) == "OK"
    assert cli(address, "MGET", *keys).split() == keys
    assert all(int(node.cli("DBSIZE")) > 0 for node in nodes)
    assert cli(address, "DEL", *keys) == str(len(keys))
    assert redirections(proxy) == 0


def test_ask_and_moved_are_followed_and_the_slots_refreshed(rig, serve, nodes):
    proxy, address = serve(redirect_refresh_threshold=1)
    client, unfollowing = connect(rig, address), serve({"enable_redirection": False})[1]
    assert client("SET", "{m}old", 1) == "OK"
    source = owner(nodes, "{m}old")
    target = next(node for node in nodes if node is not source)
    slot = source.cli("CLUSTER", "KEYSLOT", "m")
    target.cli("CLUSTER", "SETSLOT", slot, "IMPORTING", source.cli("CLUSTER", "MYID"))
    source.cli("CLUSTER", "SETSLOT", slot, "MIGRATING", target.cli("CLUSTER", "MYID"))
    assert client("SET", "{m}new", 2) == "OK"
    assert target.cli("DBSIZE") == "1"
    assert client("MGET", "{m}old", "{m}new") == ["1", "2"]

    source.cli("MIGRATE", target.address.host, target.address.port, "{m}old", 0, 5000)
    for node in [target, *nodes]:
        node.cli("CLUSTER", "SETSLOT", slot, "NODE", target.cli("CLUSTER", "MYID"))
    wait_for_agreement(nodes)
    assert connect(rig, unfollowing)("GET", "{m}old") == f"MOVED {slot} {target.address}"

    def goes_straight():
        before = redirections(proxy)
        assert client("GET", "{m}old") == "1"
        return redirections(proxy) == before

    wait_until(goes_straight, "a refresh")


def test_resharding_under_load_loses_nothing(serve, nodes):
    proxy, address = serve()
    with counting(address) as advance:
        advance()
        source, target = (node.cli("CLUSTER", "MYID") for node in [nodes[1], nodes[2]])
        flags = f"--cluster-from {source} --cluster-to {target} --cluster-slots 700 --cluster-yes"
        nodes[0].cli("--cluster", "reshard", nodes[0].address, *flags.split())
        advance()
    assert redirections(proxy) > 0
    wait_for_agreement(nodes)


@pytest.mark.plugins
@pytest.mark.parametrize("plugin", ["redis_cluster", "redis_proxy"])
def test_reload_under_load(serve, nodes, plugin):
    proxy, address = serve()
    with counting(address) as advance:
        for _ in range(3):
            advance()
            reload(proxy, plugin)
        advance()
    assert hosts(proxy) == {str(node.address): "healthy" for node in nodes}
    wait_until_drained(proxy)


def test_replica_serves_reads_and_takes_over(rig, shared_rig, serve, nodes):
    primary, replica = nodes[2], Node(shared_rig, clustered=True)
    join(replica, nodes)
    identity = primary.cli("CLUSTER", "MYID")
    wait_until(lambda: replica.cli("CLUSTER", "REPLICATE", identity) == "OK", "the replica to join")
    wait_until(lambda: "link_status:up" in replica.cli("INFO", "replication"), "replication")
    proxy, address = serve(failure_refresh_threshold=1)
    client = connect(rig, address)
    assert set(client.pipeline([["SET", key, key] for key in KEYS])) == {"OK"}
    key = primary.cli("RANDOMKEY")
    wait_until(lambda: replica.cli("DBSIZE") == primary.cli("DBSIZE"), "the replica to catch up")

    reader = connect(rig, serve({"read_policy": "REPLICA"}, cluster_refresh_rate="0.05s")[1])
    wait_until(lambda: reader("GET", key) == key, "a read from the replica")
    assert "cmdstat_get" in replica.cli("INFO", "commandstats")

    primary.kill()
    nodes[2] = replica
    assert replica.cli("CLUSTER", "FAILOVER", "TAKEOVER") == "OK"
    wait_until(lambda: not isinstance(client("SET", key, key), Error), "the failover")
    assert client("MGET", *KEYS) == KEYS
    wait_for_hosts(proxy, *[node.address for node in nodes])
