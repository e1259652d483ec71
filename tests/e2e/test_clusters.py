"""Load balancing, connection pools and circuit breakers."""

from collections import Counter

import pytest

from support import config
from support.backend import Fault, echo
from support.message import Request, Response, gated
from support.site import Pair
from support.wait import wait_until

PROTOCOLS = pytest.mark.parametrize("protocol", ["h1", "h2"])


def named_backends(rig, names):
    return [rig.backend(handler=lambda _, n=name: Response(body=n.encode())) for name in names]


def test_round_robin_takes_turns(rig):
    addresses = [backend.address for backend in named_backends(rig, "abc")]
    site = rig.serve(config.hcm(), config.cluster(*addresses, lb_policy="ROUND_ROBIN"))
    answers = [site.get().text for _ in range(12)]

    assert sorted(answers[:3]) == ["a", "b", "c"]
    assert answers == answers[:3] * 4


def test_round_robin_follows_weights(rig):
    weights = {"a": 1, "b": 3, "c": 6}
    endpoints = [
        config.endpoint(backend.address, load_balancing_weight=weight)
        for backend, weight in zip(named_backends(rig, weights), weights.values(), strict=True)
    ]
    client = rig.serve(config.hcm(), config.cluster(*endpoints)).connect()
    counts = Counter(client.fetch(Request()).text for _ in range(200))

    assert counts == pytest.approx({name: 20 * weight for name, weight in weights.items()}, abs=2)


def test_routes_choose_their_cluster(rig):
    a, b = named_backends(rig, "ab")
    site = rig.serve(
        config.hcm(config.route("/a", "a"), config.route("/b", "b")),
        config.cluster(a.address, name="a"),
        config.cluster(b.address, name="b"),
    )
    client = site.connect()

    assert [client.fetch(Request(path=f"/{name}")).text for name in "abba"] == list("abba")


@PROTOCOLS
def test_one_connection_serves_successive_clients(rig, protocol):
    site = rig.site(pair=Pair("h1", protocol))

    assert [site.get().status for _ in range(10)] == [200] * 10
    assert len(site.backend.peers) == 1


def start_slow_requests(site, count):
    """Starts requests whose answers end once the backend is released."""
    site.backend.handler = lambda _: Response(body=gated(b"a", site.backend.release, b"b"))
    client = site.connect("h2")
    for _ in range(count):
        client.start(Request())
    return client


@pytest.mark.parametrize(
    ("protocol", "options", "connections"),
    [("h1", {}, 6), ("h2", {}, 1), ("h2", {"max_concurrent_streams": 2}, 3)],
)
def test_connections_needed_for_concurrent_requests(rig, protocol, options, connections):
    site = rig.site(pair=Pair("h2", protocol), upstream_options=options)
    client = start_slow_requests(site, 6)
    site.backend.wait_for_requests(6)
    site.backend.release.set()

    assert [client.finish().text for _ in range(6)] == ["ab"] * 6
    assert len(site.backend.peers) == connections


def test_backend_that_says_close_is_not_reused(rig):
    site = rig.site()
    site.backend.handler = lambda _: Response(headers={"connection": "close"})
    client = site.connect()

    assert [client.fetch(Request()).status for _ in range(3)] == [200] * 3
    assert len(site.backend.peers) == 3


@PROTOCOLS
def test_idle_connection_closed_by_the_backend_is_replaced(rig, protocol):
    site = rig.site(pair=Pair("h1", protocol))
    assert site.get().status == 200
    site.backend.hang_up()
    site.proxy.wait_for_stats({"cluster.backend.upstream_cx_active": 0})

    assert site.fetch(Request("POST", body=b"again")).text == "again"


@PROTOCOLS
def test_idle_timeout_closes_pooled_connections(rig, protocol):
    backend = rig.backend(protocol)
    http = config.speaks(protocol) | {"common_http_protocol_options": {"idle_timeout": "0.2s"}}
    site = rig.serve(config.hcm(), config.cluster(backend.address, http=http))
    assert site.get().status == 200

    wait_until(lambda: backend.last.peer.closed, "the idle connection to close")
    assert site.get().status == 200


@PROTOCOLS
def test_upstream_protocol_can_follow_the_clients(rig, protocol):
    backend = rig.backend(protocol)
    both = {"http_protocol_options": {}, "http2_protocol_options": {}}
    cluster = config.cluster(backend.address, http={"use_downstream_protocol_config": both})

    assert rig.serve(config.hcm(), cluster).fetch(Request(), protocol).status == 200


def test_requests_queue_for_a_connection_up_to_the_limit(rig):
    limits = {"thresholds": [{"max_connections": 1, "max_pending_requests": 1}]}
    site = rig.site(cluster={"circuit_breakers": limits})
    client = start_slow_requests(site, 1)
    site.backend.wait_for_requests(1)
    client.start(Request())
    site.proxy.wait_for_stats({"cluster.backend.upstream_rq_pending_active": 1})

    refused = site.get()
    assert (refused.status, refused.headers["x-envoy-overloaded"]) == (503, "true")
    assert refused.text.endswith("reset reason: overflow")
    site.backend.release.set()
    assert [client.finish().text for _ in range(2)] == ["ab", "ab"]
    assert len(site.backend.peers) == 1


def test_max_requests(rig):
    limits = {"thresholds": [{"max_requests": 2}]}
    site = rig.site(pair=Pair("h1", "h2"), cluster={"circuit_breakers": limits})
    client = start_slow_requests(site, 2)
    site.backend.wait_for_requests(2)

    assert site.get().status == 503
    site.backend.release.set()
    assert [client.finish().text for _ in range(2)] == ["ab", "ab"]
    assert site.get().status == 200


def fail_once(backend, fault):
    faults = [fault]
    backend.handler = lambda seen: faults.pop() if faults else echo(seen)


@pytest.mark.parametrize(
    ("method", "status", "attempts"),
    [pytest.param("GET", 200, 2, marks=pytest.mark.differs), ("POST", 503, 1)],
)
def test_only_idempotent_requests_survive_a_close_on_reuse(rig, method, status, attempts):
    site = rig.site()
    assert site.get().status == 200
    site.backend.forget()
    fail_once(site.backend, Fault.CLOSE)

    assert site.fetch(Request(method)).status == status
    assert len(site.backend.requests) == attempts


@pytest.mark.differs
def test_refused_stream_is_replayed(rig):
    site = rig.site(pair=Pair("h1", "h2"))
    fail_once(site.backend, Fault.REFUSE)

    assert site.fetch(Request("POST", body=b"again")).text == "again"
