"""Circuit breakers, retry budgets, retries across priorities, and what keeps pools apart."""

from contextlib import closing

import pytest

from support import config, fleet
from support.backend import Fault
from support.client import connect
from support.fleet import grouped, host, locality
from support.message import Request, Response
from support.wait import wait_until

STATS = "cluster.backend."
RETRY = {"retry_on": "5xx", "num_retries": 1}


def test_each_routing_priority_has_its_own_breaker(rig):
    m = fleet.members(rig, 1)
    limits = [{"max_requests": 1}, {"priority": "HIGH", "max_requests": 2}]
    cluster = config.cluster(host(m[0]), circuit_breakers={"thresholds": limits})
    site = rig.serve(config.hcm(config.route("/high", priority="HIGH"), config.route()), cluster)
    fleet.hold(site, m, {})
    refused = site.get()
    assert (refused.status, refused.headers["x-envoy-overloaded"]) == (503, "true")
    assert site.get("/high").status == 200


@pytest.mark.parametrize(
    ("limit", "allowed"),
    [
        ({"max_retries": 2}, 2),
        ({"max_retries": 5, "retry_budget": {"min_retry_concurrency": 1}}, 1),
        ({"retry_budget": {"min_retry_concurrency": 1, "budget_percent": {"value": 50}}}, 4),
    ],
)
def test_retries_under_way_are_limited(rig, limit, allowed):
    """Four other requests are under way, and each retry stays so."""
    member = fleet.Member(rig, 0)
    cluster = config.cluster(host(member), circuit_breakers={"thresholds": [limit]})
    site = rig.serve(config.hcm(config.route(retry_policy=RETRY)), cluster)
    for _ in range(4):
        fleet.hold(site, [member], {})
    backend = member.backend
    failed = set()

    def fail_once(request):
        answer = Fault.HANG if request.path in failed else Response(500)
        failed.add(request.path)
        return answer

    backend.handler = fail_once
    for number in range(allowed):
        site.connect("h1").send(f"GET /{number} HTTP/1.1\r\nhost: a\r\n\r\n".encode())
        backend.wait_for_requests(4 + 2 * (number + 1))
    assert site.get("/last").status == 500
    site.proxy.wait_for_stats(
        {STATS + "upstream_rq_retry": allowed, STATS + "upstream_rq_retry_overflow": 1}
    )


def test_retries_move_through_priorities(rig):
    m = fleet.members(rig, 3)
    m[0].status = m[1].status = 503
    message = "retry.priority.previous_priorities.v3.PreviousPrioritiesConfig"
    previous = config.extension("previous", message, update_frequency=2)
    retries = {"retry_on": "5xx", "num_retries": 4, "retry_priority": previous}
    cluster = grouped(*[locality(host(member), priority=member.number) for member in m])
    site = rig.serve(config.hcm(config.route(retry_policy=retries)), cluster)
    assert site.get().headers["x-member"] == "2"
    assert [len(member.backend.requests) for member in m] == [2, 2, 1]


def verified(rig, **fields):
    return config.upstream_tls(validation_context=config.trust(rig.authority), **fields)


def test_alpn_chooses_each_endpoints_protocol(rig):
    identity = rig.authority.issue("backend.test")
    new = rig.backend("h2", tls=identity.server_context(["h2"]))
    old = rig.backend("h1", tls=identity.server_context(["http/1.1"]))
    tls = verified(rig, sni="backend.test")
    cluster = config.cluster(new.address, old.address, http={"auto_config": {}}, tls=tls)
    site = rig.serve(config.hcm(), cluster)
    assert [site.get().status for _ in range(4)] == [200] * 4
    assert [peer.alpn for peer in new.peers + old.peers] == ["h2", "http/1.1"]


def test_each_sni_has_its_own_connections(rig):
    backend = rig.backend(tls=rig.authority.issue("a.test", "b.test").server_context())
    http = config.speaks("h1") | {"upstream_http_protocol_options": {"auto_sni": True}}
    site = rig.serve(config.hcm(), config.cluster(backend.address, http=http, tls=verified(rig)))
    for authority in ["a.test", "b.test:8443", "a.test", "b.test"]:
        assert site.fetch(Request(authority=authority)).status == 200
    assert [seen.peer.sni for seen in backend.requests] == ["a.test", "b.test"] * 2
    assert len(backend.peers) == 2


def test_transport_socket_matches(rig):
    secure = rig.backend(tls=rig.authority.issue("backend.test").server_context())
    plain = rig.backend()
    tagged = {"filter_metadata": {"envoy.transport_socket_match": {"tls": True, "other": 1}}}
    match = {
        "name": "tls",
        "match": {"tls": True},
        "transport_socket": verified(rig, sni="backend.test"),
    }
    cluster = config.cluster(
        config.endpoint(secure.address, metadata=tagged),
        plain.address,
        transport_socket_matches=[match],
        **fleet.health_check(),
    )
    site = rig.serve(config.hcm(), cluster)
    assert site.proxy.stats()[STATS + "membership_healthy"] == 2
    assert [site.get().status for _ in range(2)] == [200, 200]
    assert [sum(seen.path == "/" for seen in each.requests) for each in (secure, plain)] == [1, 1]


def test_a_failed_check_closes_tcp_connections_and_lets_http_requests_finish(rig):
    member = fleet.Member(rig, 0)
    fields = fleet.health_check() | {"close_connections_on_host_health_failure": True}
    message = "filters.network.tcp_proxy.v3.TcpProxy"
    relay = config.extension("tcp", message, stat_prefix="tcp", cluster="backend")
    http, tcp = rig.address(), rig.address()
    listeners = [
        config.listener(http, config.chain(config.hcm())),
        config.listener(tcp, config.chain(relay), name="tcp"),
    ]
    rig.proxy(listeners, [config.cluster(host(member), **fields)])
    clients = [rig.enter_context(closing(connect(address))) for address in (http, tcp)]
    for client in clients:
        client.send(b"POST / HTTP/1.1\r\nhost: a\r\ncontent-length: 1\r\n\r\n")
    wait_until(lambda: sum(seen.path == "/" for seen in member.backend.requests) == 2, "both")
    member.health = Response(503)
    assert clients[1].read_to_end() == b""
    clients[0].send(b"x")
    assert clients[0].read_response_head().status == 200
