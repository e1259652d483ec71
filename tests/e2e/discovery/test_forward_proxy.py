"""The dynamic forward proxy: its filter, its cluster and their DNS cache."""

from contextlib import closing

import pytest

from support import config
from support.backend import Backend
from support.discovery import custom_cluster, reload_under_load
from support.dns import A, Trouble, resolver_config
from support.message import Request
from support.net import Address
from support.wait import wait_until

FILTER = "envoy.filters.http.dynamic_forward_proxy"
MESSAGES = "filters.http.dynamic_forward_proxy.v3."
STATS = "dns_cache.names."


@pytest.fixture
def serve(rig, resolver, allow_loopback):
    resolver.records = {"a.test": ["127.0.0.1"], "b.test": ["127.0.0.1"]}

    def start(*routes, cluster=None, others=(), args=allow_loopback, **fields):
        cache = {"name": "names", "dns_lookup_family": "V4_ONLY", **fields}
        own = {"dns_cache_config": cache | resolver_config(resolver.address)}
        resolving = config.extension(FILTER, MESSAGES + "FilterConfig", **own)
        forwarding = custom_cluster(
            "envoy.clusters.dynamic_forward_proxy",
            "clusters.dynamic_forward_proxy.v3.ClusterConfig",
            own,
            **cluster or {},
        )
        manager = config.hcm(*routes, filters=[resolving, config.router()])
        return rig.serve(manager, forwarding, *others, args=args, workers=2)

    return start


def to(name, server, **fields):
    return Request("GET", "/", f"{name}:{server.address.port}", **fields)


def test_names_are_resolved_once(rig, resolver, serve):
    backend, site = rig.backend(), serve()
    for name in ["a.test", "b.test", "127.0.0.1"] * 4:
        assert site.fetch(to(name, backend)).status == 200
        assert backend.last.authority == f"{name}:{backend.address.port}"
    assert resolver.queries == {"a.test": 1, "b.test": 1}
    site.proxy.wait_for_stats({STATS + "num_hosts": 3, STATS + "host_added": 3})


def test_unknown_name(rig, serve):
    response = serve().fetch(to("nowhere.test", rig.backend()))
    assert (response.status, response.text) == (503, "DNS resolution failure")


def test_query_timeout(rig, resolver, serve):
    resolver.trouble = {A: Trouble.SILENCE}
    response = serve(dns_query_timeout="0.05s").fetch(to("a.test", rig.backend()))
    assert (response.status, response.text) == (503, "DNS resolution failure")


def test_max_hosts(rig, serve):
    backend, site = rig.backend(), serve(max_hosts=1)
    assert site.fetch(to("a.test", backend)).status == 200
    response = site.fetch(to("b.test", backend))
    assert (response.status, response.text) == (503, "DNS cache overflow")
    site.proxy.wait_for_stats({STATS + "host_overflow": 1})


def test_pending_limit(rig, serve):
    site = serve(dns_cache_circuit_breaker={"max_pending_requests": 0})
    response = site.fetch(to("a.test", rig.backend()))
    assert response.text == "Dynamic forward proxy pending request overflow"


def test_unused_names_expire(rig, serve):
    backend = rig.backend()
    site = serve(host_ttl="0.2s", dns_refresh_rate="0.1s", dns_min_refresh_rate="1s")
    assert site.fetch(to("a.test", backend)).status == 200
    site.proxy.wait_for_stats({STATS + "num_hosts": 0, STATS + "host_removed": 1})
    assert site.fetch(to("a.test", backend)).status == 200


def test_changed_address_is_followed(rig, resolver, serve):
    old = rig.backend()
    new = rig.enter_context(closing(Backend(Address("127.0.0.2", old.address.port))))
    site = serve(
        dns_refresh_rate="0.05s",
        dns_min_refresh_rate="1s",
        cluster={"max_requests_per_connection": 1},
    )
    assert site.fetch(to("a.test", old)).status == 200
    resolver.records["a.test"] = ["127.0.0.2"]
    wait_until(lambda: site.fetch(to("a.test", old)) and new.requests, "the new address")


def test_preresolved_names(rig, resolver, serve):
    serve(preresolve_hostnames=[{"address": "a.test", "port_value": 80}])
    wait_until(lambda: resolver.queries["a.test"], "a query")


@pytest.mark.parametrize("field", ["host_rewrite_literal", "host_rewrite_header"])
def test_route_rewrites_the_host(rig, serve, field):
    backend = rig.backend()
    target = f"b.test:{backend.address.port}"
    own = {field: target if field == "host_rewrite_literal" else "x-to"}
    per_route = {FILTER: config.typed(MESSAGES + "PerRouteConfig", **own)}
    site = serve(config.route() | {"typed_per_filter_config": per_route})
    assert site.fetch(to("nowhere.test", backend, headers={"x-to": target})).status == 200
    assert backend.last.authority == target


def test_routes_to_other_clusters_resolve_nothing(rig, resolver, serve):
    backend = rig.backend()
    site = serve(config.route("/", "plain"), others=[config.cluster(backend.address, name="plain")])
    assert site.fetch(to("nowhere.test", backend)).status == 200
    assert not resolver.queries


def test_tls_names_and_checks_the_requested_host(rig, serve):
    backend = rig.backend(tls=rig.authority.issue("a.test").server_context(["http/1.1"]))
    tls = config.upstream_tls(validation_context=config.trust(rig.authority))
    site = serve(cluster={"transport_socket": tls})
    assert site.fetch(to("a.test", backend)).status == 200
    assert backend.last.peer.sni == "a.test"
    # The same address, whose open connection must not serve a name that it has not proved.
    assert site.fetch(to("b.test", backend)).status == 503
    assert len(backend.requests) == 1


@pytest.mark.differs
def test_names_cannot_get_round_the_guard(rig, serve):
    backend = rig.backend()
    assert serve(args=[]).fetch(to("a.test", backend)).status == 403
    assert not backend.peers
    site = serve()
    for own in [site.address, site.proxy.admin_address]:
        assert site.fetch(Request("GET", "/ready", f"a.test:{own.port}")).status == 403


@pytest.mark.plugins
def test_reload_under_load_keeps_connections(rig, serve):
    backend = rig.backend()
    reload_under_load(serve(), "dynamic_forward_proxy", to("a.test", backend))
    assert not any(peer.closed for peer in backend.peers)
