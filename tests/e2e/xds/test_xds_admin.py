"""Stats, /config_dump and /runtime, for resources that were discovered."""

import base64
import json

from support import config
from support.resources import (
    CDS,
    EDS,
    LDS,
    RDS,
    RTDS,
    SDS,
    certificate,
    endpoints,
    routes,
    runtime,
    sds_tls,
    static_cluster,
)
from support.wait import wait_until


def test_stats_count_updates(serving, blue, green):
    proxy = serving.proxy
    proxy.wait_for_stats(
        {
            "control_plane.connected_state": 1,
            "cluster_manager.cds.update_success": 1,
            "cluster_manager.cluster_added": 2,
            "cluster_manager.active_clusters": 2,
            "cluster.backend.update_success": 1,
            "cluster.backend.membership_total": 1,
            "listener_manager.lds.update_success": 1,
            "listener_manager.listener_added": 1,
            "listener_manager.total_listeners_active": 1,
            "http.ingress.rds.routes.update_success": 1,
            "http.ingress.rds.routes.config_reload": 1,
        }
    )

    serving.push(endpoints(blue.address, green.address), routes(config.direct("new")))
    proxy.wait_for_stats(
        {
            "cluster.backend.update_success": 2,
            "cluster.backend.membership_total": 2,
            "http.ingress.rds.routes.config_reload": 2,
        }
    )

    serving.offer_again(CDS, RDS)
    proxy.wait_for_stats(
        {
            "cluster_manager.cds.update_success": 2,
            "cluster_manager.cluster_modified": 0,
            "http.ingress.rds.routes.update_success": 3,
            "http.ingress.rds.routes.config_reload": 2,
        }
    )

    serving.push(static_cluster(blue.address), serving.listener(server_name="edited"))
    proxy.wait_for_stats(
        {"cluster_manager.cluster_modified": 1, "listener_manager.listener_modified": 1}
    )
    assert 'cluster_manager.cds.version_text: "4"' in proxy.admin("/stats").text

    serving.push(remove=[(CDS, "backend"), (LDS, "ingress")])
    proxy.wait_for_stats(
        {
            "cluster_manager.cluster_removed": 1,
            "cluster_manager.active_clusters": 1,
            "listener_manager.listener_removed": 1,
            "listener_manager.total_listeners_active": 0,
        }
    )


def test_the_dump_has_active_resources(serving, blue):
    clusters = serving.dump("Clusters")
    [cluster] = clusters["dynamic_active_clusters"]
    assert clusters["version_info"] == cluster["version_info"] == "1"
    assert (cluster["cluster"]["@type"], cluster["cluster"]["name"]) == (CDS, "backend")
    assert "last_updated" in cluster
    assert [entry["cluster"]["name"] for entry in clusters["static_clusters"]] == ["xds"]

    [listener] = serving.dump("Listeners")["dynamic_listeners"]
    assert (listener["name"], listener["active_state"]["version_info"]) == ("ingress", "1")
    assert listener["active_state"]["listener"]["address"] == config.address(serving.address)

    [table] = serving.dump("Routes")["dynamic_route_configs"]
    assert (table["version_info"], table["route_config"]) == ("1", routes())

    assert serving.dump("Endpoints") is None
    [assignment] = serving.dump("Endpoints", "?include_eds")["dynamic_endpoint_configs"]
    assert assignment["endpoint_config"]["@type"] == EDS
    [host] = assignment["endpoint_config"]["endpoints"][0]["lb_endpoints"]
    assert host["endpoint"]["address"] == config.address(blue.address)


def test_the_dump_has_warming_resources(serving):
    serving.push(serving.listener(sds_tls(serving.source(SDS))))
    serving.proxy.wait_for_stats({"listener_manager.total_listeners_warming": 1})
    serving.push(serving.cluster(name="stuck"))
    serving.proxy.wait_for_stats({"cluster_manager.warming_clusters": 1})

    [listener] = serving.dump("Listeners")["dynamic_listeners"]
    assert listener["active_state"]["version_info"] == "1"
    assert "transport_socket" in listener["warming_state"]["listener"]["filter_chains"][0]
    [cluster] = serving.dump("Clusters")["dynamic_warming_clusters"]
    assert (cluster["cluster"]["name"], cluster["version_info"]) == ("stuck", "3")
    assert [secret["name"] for secret in serving.dump("Secrets")["dynamic_warming_secrets"]] == [
        "cert"
    ]


def test_the_dump_says_why_a_listener_was_refused(serving):
    serving.push(serving.listener(filters=[{"name": "unheard-of"}, config.router()]))
    serving.rejected(LDS)

    # Envoy may give the two states an entry each.
    entries = serving.dump("Listeners")["dynamic_listeners"]
    listener = {key: value for entry in entries for key, value in entry.items()}

    assert "unheard-of" in listener["error_state"]["details"]
    assert listener["active_state"]["version_info"] == "1"


def test_the_dump_hides_private_keys(node, authority, blue):
    identity = authority.issue("proxy.test")
    secret = certificate(identity)
    inline = config.upstream_tls(tls_certificates=[secret["tls_certificate"]])
    node.push_site(blue.address)
    node.push(node.listener(sds_tls(node.source(SDS))), secret)
    node.push(static_cluster(blue.address, name="inline", tls=inline))
    proxy = node.start()

    [dumped] = node.dump("Secrets")["dynamic_active_secrets"]

    assert dumped["secret"]["tls_certificate"] == {
        "certificate_chain": {"inline_string": identity.cert.read_text()},
        "private_key": {"inline_string": "[redacted]"},
    }
    text = proxy.admin("/config_dump?include_eds").text
    assert identity.key.read_text().splitlines()[1] not in text
    assert base64.b64encode(identity.key.read_bytes()).decode() not in text


def test_runtime_layers_override_in_order(either_node, blue):
    node = either_node
    layers = [
        {"name": "base", "static_layer": {"shared": 1}},
        {"name": "rtds", "rtds_layer": {"name": "layer", "rtds_config": node.source(RTDS)}},
        {"name": "admin", "admin_layer": {}},
    ]
    node.push_site(blue.address)
    node.push(runtime({"shared": 2, "nested": {"key": "text"}}))
    proxy = node.start({"layered_runtime": {"layers": layers}})

    def values():
        entries = json.loads(proxy.admin("/runtime").body)["entries"]
        return {key: entry["final_value"] for key, entry in entries.items()}

    assert values() == {"shared": "2", "nested.key": "text"}

    node.push(runtime({"other": 3}))
    wait_until(lambda: values() == {"shared": "1", "other": "3"}, "the new layer")

    assert proxy.admin("/runtime_modify?other=4", "POST").status == 200
    node.push(runtime({"shared": 5, "other": 6}))
    wait_until(lambda: values() == {"shared": "5", "other": "4"}, "the new layer")


def test_a_removed_clusters_stats_go_and_are_not_inherited(serving, blue):
    def names():
        return [name for name in serving.proxy.stats() if name.startswith("cluster.backend.")]

    assert serving.get().text == "blue"
    serving.push(static_cluster(blue.address, name="next"), routes(config.route(cluster="next")))
    serving.accepted(RDS)

    serving.push(remove=[(CDS, "backend")])

    wait_until(lambda: not names(), "the stats to go")
    serving.push(static_cluster(blue.address, name="fresh"))
    serving.proxy.wait_for_stats(
        {"cluster.fresh.membership_total": 1, "cluster.fresh.upstream_rq_total": 0}
    )
