"""redis_proxy over ordinary clusters."""

import socket

import pytest

from support import config, redis
from support.redis import Error, Node, connect, encode


@pytest.fixture(scope="module")
def nodes(shared_rig):
    return [Node(shared_rig) for _ in range(3)]


def ring(nodes, policy="RING_HASH"):
    return config.cluster(*[node.address for node in nodes], lb_policy=policy)


@pytest.fixture(scope="module")
def shared(shared_rig, nodes):
    return redis.serve(shared_rig, ring(nodes), settings={"enable_hashtagging": True})


@pytest.fixture
def client(rig, nodes, shared):
    for node in nodes:
        node.cli("FLUSHALL")
    return connect(rig, shared[1])


def test_commands_and_their_stats(client, shared):
    assert client("ping") == "PONG"
    assert client("ECHO", "hello") == "hello"
    assert client("RPUSH", "list", "a", "b\r\n", "") == 3
    assert client("LRANGE", "list", 0, -1) == ["a", "b\r\n", ""]
    assert client("STRLEN", "list").startswith("WRONGTYPE")
    assert client("GET", "missing") is None
    assert client("EVAL", "return {redis.call('llen', KEYS[1]), {1}}", 1, "list") == [3, [1]]
    prefix = "redis.test.command."
    shared[0].wait_for_stats({prefix + "rpush.success": 1, prefix + "strlen.success": 1})


def test_pipelined_replies_keep_their_order(client):
    commands = [["INCRBY", f"key{n}", n] if n % 7 else ["PING"] for n in range(3000)]
    assert client.pipeline(commands) == [n if n % 7 else "PONG" for n in range(3000)]


def test_large_value_and_bytes_one_at_a_time(client):
    value = "x" * 5_000_000
    assert client("SET", "large", value) == "OK"
    for byte in encode("GET", "large"):
        client.socket.sendall(bytes([byte]))
    assert client.read() == value


@pytest.mark.parametrize("policy", ["RING_HASH", "MAGLEV"])
def test_commands_with_many_keys_are_split(rig, nodes, client, policy):
    client = connect(rig, redis.serve(rig, ring(nodes, policy))[1])
    keys = [f"key{n}" for n in range(90)]
    assert client("MSET", *[word for key in keys for word in (key, key.upper())]) == "OK"
    assert all(int(node.cli("DBSIZE")) > 0 for node in nodes)
    assert client("MGET", "missing", *keys) == [None, *map(str.upper, keys)]
    assert client("EXISTS", "missing", *keys) == 90
    assert client("DEL", "missing", *keys[:50]) == 50
    assert client("UNLINK", *keys) == 40


def test_hash_tag_keeps_keys_together(client, nodes):
    assert set(client.pipeline([["SET", f"{{user}}{n}", n] for n in range(30)])) == {"OK"}
    assert sorted(int(node.cli("DBSIZE")) for node in nodes) == [0, 0, 30]


def test_keys_go_where_envoy_sends_them(rig, nodes, client):
    names = [{"filter_metadata": {"envoy.lb": {"hash_key": name}}} for name in "abc"]
    endpoints = [config.endpoint(n.address, metadata=m) for n, m in zip(nodes, names, strict=True)]
    client = connect(rig, redis.serve(rig, config.cluster(*endpoints, lb_policy="MAGLEV"))[1])
    keys = ["k" * length for length in range(1, 21)]
    client.pipeline([["SET", key, 1] for key in keys])
    held = [node.cli("KEYS", "*").split() for node in nodes]
    places = [name for key in keys for name, own in zip("abc", held, strict=True) if key in own]
    assert "".join(places) == "aaabacbbcbcccccaaccc"


def test_bad_commands_get_errors_and_the_connection_goes_on(client):
    assert client("GET") == "invalid request"
    assert client("MSET", "a", 1, "b") == "wrong number of arguments for 'MSET' command"
    assert client("NONSENSE", "a").startswith("ERR unknown command 'NONSENSE'")
    assert isinstance(client("BLPOP", "a", 0), Error)
    assert client("AUTH", "a") == "ERR Client sent AUTH, but no password is set"
    client.socket.sendall(b"PING\r\n")
    assert client.read() == "PONG"
    assert client("QUIT") == "OK"
    with pytest.raises(EOFError):
        client.read()


@pytest.mark.parametrize(
    "data",
    [
        b"*1\r\n$x\r\n",
        b"*1\r\n$1\r\nabc\r\n",
        pytest.param(b"*1\r\n$99999999999\r\n", marks=pytest.mark.differs),
        pytest.param(b"*99999999999\r\n", marks=pytest.mark.differs),
        pytest.param(b"*1\r\n" * 40, marks=pytest.mark.differs, id="nesting"),
    ],
)
def test_malformed_or_oversized_input_closes_the_connection(client, data):
    client.socket.sendall(data)
    assert client.read() == "downstream protocol error"
    with pytest.raises(EOFError):
        client.read()


@pytest.mark.differs
def test_command_name_cannot_forge_a_reply(client):
    assert client.pipeline([["x\r\n+OK", "a"], ["PING"]])[1] == "PONG"


@pytest.mark.differs
def test_replies_reach_a_client_that_has_closed_its_side(client):
    client.socket.sendall(encode("INCR", "a") * 2)
    client.socket.shutdown(socket.SHUT_WR)
    assert [client.read(), client.read()] == [1, 2]


def test_client_that_leaves_does_not_disturb_others(rig, client, shared):
    leaver = connect(rig, shared[1])
    leaver.socket.sendall(encode("GET", "a") * 500)
    leaver.close()
    assert client.pipeline([["INCR", "a"]] * 100) == list(range(1, 101))
    shared[0].wait_for_stats({"redis.test.downstream_rq_active": 0})


def test_prefix_routes(rig, nodes, client):
    clusters = [config.cluster(n.address, name=name) for n, name in zip(nodes, "abc", strict=True)]
    routes = [
        {"prefix": "ab", "cluster": "a"},
        {"prefix": "abc:", "cluster": "b", "remove_prefix": True},
        {"prefix": "split", "cluster": "a", "read_command_policy": {"cluster": "c"}},
    ]
    table = {"routes": routes, "case_insensitive": True}
    client = connect(rig, redis.serve(rig, *clusters, prefix_routes=table)[1])
    assert client("MSET", "ABx", 1, "abc:y", 2) == "OK"
    assert [nodes[0].cli("KEYS", "*"), nodes[1].cli("KEYS", "*")] == ["ABx", "y"]
    nodes[2].cli("SET", "split", "read")
    assert client.pipeline([["SET", "split", "written"], ["GET", "split"]]) == ["OK", "read"]
    assert client("GET", "other") == "no upstream host"


def test_auth_on_both_sides(rig):
    node = Node(rig, "--requirepass", "upstream")
    login = config.typed(
        "filters.network.redis_proxy.v3.RedisProtocolOptions",
        auth_password={"inline_string": "upstream"},
    )
    options = {"envoy.filters.network.redis_proxy": login}
    _, address = redis.serve(
        rig,
        config.cluster(node.address, typed_extension_protocol_options=options),
        downstream_auth_passwords=[{"inline_string": "old"}, {"inline_string": "new"}],
    )
    client = connect(rig, address)
    assert client("INCR", "a") == "NOAUTH Authentication required."
    assert client("AUTH", "upstream") == "ERR invalid password"
    assert client("AUTH", "nobody", "new") == "WRONGPASS invalid username-password pair"
    assert client.pipeline([["AUTH", "new"], ["INCR", "a"]]) == ["OK", 1]


def test_silent_node_times_out_and_dead_node_fails(rig):
    silent = rig.raw_backend(lambda wire: wire.read_to_end())
    routes = [{"prefix": name, "cluster": name} for name in ["silent", "dead"]]
    proxy, address = redis.serve(
        rig,
        config.cluster(silent.address, name="silent"),
        config.cluster(rig.address(), name="dead"),
        settings={"op_timeout": "0.05s"},
        prefix_routes={"routes": routes},
    )
    client = connect(rig, address)
    assert client("GET", "silent") == "upstream failure"
    proxy.wait_for_stats(
        {"cluster.silent.upstream_rq_timeout": 1, "redis.test.command.get.error": 1}
    )
    assert client("GET", "dead") == "upstream failure"
    assert client("DEL", "dead1", "dead2") == "finished with 2 error(s)"
