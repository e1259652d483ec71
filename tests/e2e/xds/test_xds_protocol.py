"""What the proxy says to go-control-plane: versions, nonces, names and errors."""

import pytest

from support import config
from support.control_plane import ControlPlane
from support.resources import (
    CDS,
    EDS,
    LDS,
    RDS,
    endpoints,
    listener,
    routes,
    static_cluster,
    with_ttl,
)
from support.wait import wait_until
from support.xds import AGGREGATED, STREAMING, Node

KINDS = [CDS, EDS, LDS, RDS]


def test_first_requests_and_acks(serving):
    first = serving.requests(CDS)[0]
    assert (first["node"]["id"], first["node"]["cluster"]) == ("proxy", "tests")
    assert not {"version_info", "response_nonce", "resource_names"} & first.keys()

    for kind in KINDS:
        serving.accepted(kind)
        assert serving.reply(kind)["version_info"] == "1"
    assert [serving.subscribed(kind) for kind in KINDS] == [set(), {"backend"}, set(), {"routes"}]
    assert len({request["stream"] for kind in KINDS for request in serving.requests(kind)}) == 1


def test_clusters_are_asked_for_before_listeners(either_serving):
    asked = [request["type_url"] for request in either_serving.plane.log("request", "proxy")]

    assert list(dict.fromkeys(asked)) == KINDS


def test_subscriptions_follow_the_resources(either_serving, green):
    node = either_serving
    node.push(node.cluster(name="other", service_name="svc"), endpoints(green.address, name="svc"))
    wait_until(lambda: node.subscribed(EDS) == {"backend", "svc"}, "the subscription")

    other_routes = routes(config.route(cluster="other"), name="others")
    node.push(other_routes, node.listener(name="others"))
    node.wait_for("green")
    assert "others" in node.subscribed(RDS)

    node.push(remove=[(CDS, "backend")])
    wait_until(lambda: node.subscribed(EDS) == {"svc"}, "the end of the subscription")
    assert node.get().text == "green"


def test_two_clusters_share_one_assignment(either_serving, green):
    node = either_serving
    node.push(node.cluster(name="twin", service_name="backend"), endpoints(green.address))
    node.push(routes(config.route("/twin", "twin"), config.route()))
    node.wait_for("green", "/twin")
    node.wait_for("green")

    node.push(routes(), remove=[(CDS, "twin")])
    node.proxy.wait_for_stats({"cluster_manager.cluster_removed": 1})
    node.push(endpoints())
    node.wait_for(503)


def bad_resource(node, kind):
    """A resource that breaks a rule of the API, and the field at fault."""
    if kind == CDS:
        return node.cluster(connect_timeout="0s"), "connect_timeout"
    if kind == EDS:
        weightless = config.endpoint(node.address, load_balancing_weight=0)
        return endpoints(weightless), "load_balancing_weight"
    if kind == LDS:
        return node.listener(stat_prefix=""), "stat_prefix"
    return routes(virtual_hosts=[config.virtual_host("all", [], config.route())]), "domains"


def test_a_nack_names_the_field_and_the_last_good_config_serves(either_serving, green):
    node = either_serving
    for kind in KINDS:
        resource, field = bad_resource(node, kind)
        node.push(resource)

        # Envoy writes the names of fields in camel case.
        assert field.replace("_", "") in node.rejected(kind).lower().replace("_", "")
        assert node.reply(kind).get("version_info") == ("1" if node.transport == "ads" else None)
        assert node.get().text == "blue"
    node.proxy.wait_for_stats(
        {
            "cluster_manager.cds.update_rejected": 1,
            "cluster.backend.update_rejected": 1,
            "listener_manager.lds.update_rejected": 1,
            "http.ingress.rds.routes.update_rejected": 1,
        }
    )

    node.push_site(green.address)
    node.wait_for("green")


def test_a_good_listener_is_applied_beside_a_bad_one(serving, rig):
    unknown = {"name": "unknown"}
    bad = listener(rig.address(), config.hcm(filters=[unknown, config.router()]), name="bad")

    serving.push(bad, listener(serving.address, config.hcm(config.direct("edited"))))

    assert "bad" in serving.rejected(LDS)
    serving.wait_for("edited")


@pytest.mark.differs
def test_a_field_that_is_not_implemented_is_refused_by_path(serving):
    serving.push(serving.cluster(lrs_server={"ads": {}}))

    assert "lrs_server" in serving.rejected(CDS)
    assert serving.get().text == "blue"


def test_static_resources_are_not_replaced_or_removed(node, blue, green):
    node.push(listener(node.address, config.hcm()), static_cluster(green.address, name="other"))
    proxy = node.start({"static_resources": {"clusters": [config.cluster(blue.address)]}})

    node.push(static_cluster(green.address), remove=[(CDS, "other")])
    proxy.wait_for_stats({"cluster_manager.cluster_removed": 1})
    assert node.get().text == "blue"

    node.push(remove=[(CDS, "backend")])
    node.reply(CDS)
    assert node.get().text == "blue"


def test_endpoints_left_out_of_a_response_are_kept(serving):
    serving.push(remove=[(EDS, "backend"), (RDS, "routes")])

    serving.accepted(EDS)
    serving.accepted(RDS)
    assert serving.get().text == "blue"


@pytest.mark.parametrize("transport", STREAMING)
def test_reconnecting_tells_the_server_what_the_proxy_has(rig, transport, blue, green):
    node = Node(rig, transport)
    node.push_site(blue.address)
    proxy = node.start()
    for kind in KINDS:
        node.accepted(kind)

    node.plane.stop()
    proxy.wait_for_stats({"control_plane.connected_state": 0})
    assert node.get().text == "blue"
    node.plane.start()

    for kind, name in zip(KINDS, ["backend", "backend", "ingress", "routes"], strict=True):
        first = wait_until(lambda kind=kind: node.requests(kind), "the proxy to reconnect")[0]
        if "delta" in transport:
            assert list(first["initial_resource_versions"]) == [name]
        else:
            assert first["version_info"] == "1"
    node.restore()
    node.push(endpoints(green.address))
    node.wait_for("green")
    assert proxy.stats()["cluster_manager.cluster_modified"] == 0
    if transport in AGGREGATED:
        proxy.wait_for_stats({"control_plane.connected_state": 1})


def test_what_was_removed_during_an_outage_goes(either_serving, green):
    node = either_serving
    node.push(static_cluster(green.address, name="spare"))
    node.accepted(CDS)

    node.plane.stop()
    node.plane.start()
    node.push(remove=[(CDS, "spare")])
    node.restore()

    node.proxy.wait_for_stats({"cluster_manager.cluster_removed": 1})
    assert node.get().text == "blue"


def test_a_server_that_starts_late(node, blue):
    node.push_site(blue.address)
    node.plane.stop()
    proxy = node.start(ready=False)
    wait_until(lambda: proxy.stats().get("cluster.xds.upstream_cx_connect_fail"), "an attempt")
    assert proxy.admin("/ready").status == 503

    node.plane.start()
    node.restore()

    proxy.wait_until_ready()
    assert node.get().text == "blue"


def test_a_resource_expires_with_its_ttl(serving, green):
    serving.push(with_ttl(static_cluster(green.address, name="brief"), "0.3s"))

    serving.proxy.wait_for_stats(
        {"cluster_manager.cluster_added": 3, "cluster_manager.cluster_removed": 1}
    )
    assert serving.get().text == "blue"


@pytest.mark.differs
def test_heartbeats_renew_a_ttl(rig, blue):
    """As the API says. Envoy 1.40 lets the TTL run out, and then crashes."""
    node = Node(rig, plane=ControlPlane(rig, "-heartbeat", "100ms"))
    node.push_site(blue.address)
    node.push(with_ttl(endpoints(blue.address), "2s"))
    proxy = node.start()

    wait_until(lambda: len(node.requests(EDS)) > 25, "heartbeats for longer than the TTL")

    assert node.get().text == "blue"
    assert not any("error_detail" in request for request in node.requests(EDS))
    assert proxy.stats()["cluster.backend.membership_change"] == 1


def test_stale_endpoints_are_dropped(serving, green):
    serving.push(endpoints(green.address) | {"policy": {"endpoint_stale_after": "0.2s"}})

    serving.proxy.wait_for_stats({"cluster.backend.assignment_stale": 1})
    serving.wait_for(503)
