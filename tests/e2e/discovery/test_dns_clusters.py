"""STRICT_DNS, LOGICAL_DNS and DnsCluster."""

from contextlib import closing

import pytest

from support import config
from support.backend import Backend
from support.discovery import EJECTION, hosts, reload_under_load, wait_for_hosts
from support.dns import AAAA, A, Dnsmasq, Trouble, resolver_config
from support.message import Response
from support.net import Address, has_ipv6
from support.wait import wait_until

NAME = "app.test"
ONE, TWO = "127.0.0.1", "127.0.0.2"
PORT = 8080  # For tests that connect to no host.

needs_ipv6 = pytest.mark.skipif(not has_ipv6(), reason="this machine has no IPv6 loopback")


def dns_cluster(server, port=PORT, **fields):
    defaults = {"type": "STRICT_DNS", "dns_refresh_rate": "0.05s", "dns_lookup_family": "V4_ONLY"}
    return config.cluster(Address(NAME, port), **defaults | resolver_config(server) | fields)


def serve(rig, server, port=PORT, **fields):
    return rig.serve(config.hcm(), dns_cluster(server.address, port, **fields))


def wait_for_more(proxy, stat, more=2):
    name = f"cluster.backend.{stat}"
    goal = proxy.stats().get(name, 0) + more
    wait_until(lambda: proxy.stats().get(name, 0) >= goal, name)


@pytest.fixture
def pair(rig):
    """Backends at one port of two addresses."""
    first = rig.backend()
    return first, rig.enter_context(closing(Backend(Address(TWO, first.address.port))))


@pytest.mark.parametrize("tcp", [False, True])
def test_strict_dns_balances_over_what_dnsmasq_answers(rig, pair, tcp):
    server = Dnsmasq(rig.address(), rig.path("hosts"), {NAME: [ONE, TWO]})
    rig.enter_context(closing(server))
    cluster = dns_cluster(
        server.address, pair[0].address.port, **resolver_config(server.address, tcp=tcp)
    )
    site = rig.serve(config.hcm(config.route(auto_host_rewrite=True)), cluster)

    assert [site.get().status for _ in range(4)] == [200] * 4
    assert [len(backend.requests) for backend in pair] == [2, 2]
    assert pair[0].last.authority == NAME
    wait_for_more(site.proxy, "update_no_rebuild")


def test_hosts_follow_the_answers(rig, resolver):
    resolver.records[NAME] = [ONE]
    proxy = serve(rig, resolver).proxy
    assert hosts(proxy).keys() == {f"{ONE}:{PORT}"}
    for ips in [[ONE, TWO], [TWO], [], [ONE]]:
        resolver.records[NAME] = ips
        wait_for_hosts(proxy, *[Address(ip, PORT) for ip in ips])
    del resolver.records[NAME]
    wait_for_hosts(proxy)


@pytest.mark.parametrize(
    ("family", "expected"),
    [
        ("V4_ONLY", [ONE]),
        ("V6_ONLY", ["::1"]),
        ("V4_PREFERRED", [ONE]),
        ("AUTO", ["::1"]),
        ("ALL", [ONE, "::1"]),
    ],
)
def test_families(rig, resolver, family, expected):
    resolver.records[NAME] = [ONE, "::1"]
    proxy = serve(rig, resolver, dns_lookup_family=family).proxy
    assert hosts(proxy).keys() == {str(Address(ip, PORT)) for ip in expected}


@needs_ipv6
@pytest.mark.differs
@pytest.mark.parametrize("kind", ["STRICT_DNS", "LOGICAL_DNS"])
def test_auto_falls_back_to_ipv4_when_ipv6_refuses(rig, resolver, kind):
    resolver.records[NAME] = [ONE, "::1"]
    site = serve(rig, resolver, rig.backend().address.port, type=kind, dns_lookup_family="AUTO")
    assert site.get().status == 200


@pytest.mark.differs
@pytest.mark.parametrize("failing", [[A], [AAAA], [A, AAAA]])
@pytest.mark.parametrize("trouble", Trouble)
def test_failures_keep_the_hosts(rig, resolver, failing, trouble):
    resolver.records[NAME] = [ONE, "::1"]
    proxy = serve(rig, resolver, dns_lookup_family="ALL").proxy
    resolver.trouble = dict.fromkeys(failing, trouble)
    resolver.wait_for_queries(NAME, 4)
    assert hosts(proxy).keys() == {f"{ONE}:{PORT}", f"[::1]:{PORT}"}


def test_failed_first_lookup_ends_warming_and_is_retried(rig, resolver):
    resolver.records[NAME] = [ONE]
    resolver.trouble = {A: Trouble.SERVFAIL}
    retry = {"base_interval": "0.02s", "max_interval": "0.1s"}
    port = rig.backend().address.port
    site = serve(rig, resolver, port, dns_refresh_rate="600s", dns_failure_refresh_rate=retry)
    assert site.get().status == 503
    wait_for_more(site.proxy, "update_failure")
    resolver.trouble = {}
    wait_until(lambda: site.get().status == 200, "the name to resolve")


def test_ttl_replaces_the_refresh_rate(rig, resolver):
    resolver.records[NAME] = [ONE]
    resolver.ttl = 1
    site = serve(rig, resolver, dns_refresh_rate="600s", respect_dns_ttl=True, dns_jitter="0.01s")
    resolver.records[NAME] = [TWO]
    wait_for_hosts(site.proxy, Address(TWO, PORT))


@pytest.mark.parametrize("form", ["type", "DnsCluster"])
def test_logical_dns_uses_one_address_and_keeps_it_without_an_answer(rig, resolver, pair, form):
    resolver.records[NAME] = [ONE, TWO]
    cluster = dns_cluster(resolver.address, pair[0].address.port, type="LOGICAL_DNS")
    if form == "DnsCluster":
        del cluster["type"]
        own = {field: cluster.pop(field) for field in list(cluster) if "dns" in field}
        cluster["cluster_type"] = config.extension(
            "envoy.clusters.dns",
            "clusters.dns.v3.DnsCluster",
            all_addresses_in_single_endpoint=True,
            **own,
        )
    site = rig.serve(config.hcm(), cluster | {"max_requests_per_connection": 1})
    assert [site.get().status for _ in range(4)] == [200] * 4
    assert [len(backend.requests) for backend in pair] == [4, 0]

    resolver.records[NAME] = [TWO]
    wait_until(lambda: site.get().status == 200 and pair[1].requests, "the new address")
    resolver.records[NAME] = []
    resolver.wait_for_queries(NAME, 3)
    assert site.get().status == 200


def test_resolver_of_the_bootstrap(rig, resolver):
    resolver.records[NAME] = [TWO]
    cluster = dns_cluster(resolver.address)
    shared = {"typed_dns_resolver_config": cluster.pop("typed_dns_resolver_config")}
    admin = rig.address()
    path = rig.write_config(config.bootstrap(admin, [], [cluster]) | shared)
    assert hosts(rig.launch(admin, ["-c", path])).keys() == {f"{TWO}:{PORT}"}


@pytest.mark.differs
def test_validation_resolves_nothing_and_refuses_two_logical_endpoints(rig, resolver):
    def validate(cluster):
        path = rig.write_config(config.bootstrap(rig.address(), [], [cluster]))
        return rig.program.run("--mode", "validate", "-c", path)

    cluster = dns_cluster(resolver.address, type="LOGICAL_DNS")
    assert validate(cluster).returncode == 0
    assert not resolver.queries
    cluster["load_assignment"]["endpoints"][0]["lb_endpoints"].append(
        config.endpoint(Address("other.test", PORT))
    )
    assert validate(cluster).returncode != 0


@pytest.mark.plugins
def test_reload_keeps_hosts_and_health_even_while_dns_is_down(rig, resolver, pair):
    resolver.records[NAME] = [ONE, TWO]
    pair[1].handler = lambda _: Response(500)
    site = serve(rig, resolver, pair[0].address.port, outlier_detection=EJECTION)
    expected = {str(pair[0].address): "healthy", str(pair[1].address): "/failed_outlier_check"}
    wait_until(lambda: site.get() and hosts(site.proxy) == expected, "an ejection")
    wait_until(lambda: site.get().status == site.get().status == 200, "the worker to know")

    reload_under_load(site, "dns_cluster")
    resolver.trouble = {A: Trouble.SERVFAIL}
    reload_under_load(site, "dns_cluster")
    wait_for_more(site.proxy, "update_failure")
    assert hosts(site.proxy) == expected
