"""What the proxy reports to its control plane: load (LRS) and health (HDS)."""

from collections import Counter

import pytest

from support import config
from support.backend import HOLD
from support.message import Request, Response
from support.resources import endpoints, http_health_check, routes, static_cluster
from support.wait import wait_until
from support.xds import grpc_source

LRS = {"cluster_manager": {"load_stats_config": grpc_source()}}
INTERVAL = {"load_reporting_interval": "0.05s"}


def cluster_reports(node):
    reports = node.plane.log("load", node.name)
    return [cluster for report in reports for cluster in report.get("cluster_stats", [])]


def totals(node, field):
    """The sum of a field over the reports on the cluster "backend", by zone."""
    sums = Counter()
    for cluster in cluster_reports(node):
        if cluster["cluster_name"] == "backend":
            for group in cluster.get("upstream_locality_stats", []):
                sums[group["locality"]["zone"]] += int(group.get(field, 0))
    return +sums


def start_reporting(node):
    node.start(LRS)

    def reported():
        return any(report["cluster_name"] == "backend" for report in cluster_reports(node))

    wait_until(reported, "the first report")


def test_load_is_reported_by_locality(node, blue, green):
    green.handler = lambda _: Response(500)
    assignment = endpoints(blue.address, name="svc", locality={"zone": "a"})
    assignment["endpoints"] += endpoints(green.address, locality={"zone": "b"})["endpoints"]
    node.plane.put("/load", {"send_all_clusters": True, **INTERVAL})
    node.push(node.listener(), routes(), node.cluster(service_name="svc"), assignment)
    start_reporting(node)

    assert sorted(node.get().status for _ in range(6)) == [200] * 3 + [500] * 3

    wait_until(lambda: totals(node, "total_successful_requests") == {"a": 3}, "the successes")
    wait_until(lambda: totals(node, "total_error_requests") == {"b": 3}, "the errors")
    assert totals(node, "total_issued_requests") == {"a": 3, "b": 3}
    report = next(r for r in cluster_reports(node) if r["cluster_name"] == "backend")
    assert report["cluster_service_name"] == "svc"
    assert float(report["load_report_interval"].rstrip("s")) > 0
    features = node.plane.log("load", node.name)[0]["node"]["client_features"]
    assert "envoy.lrs.supports_send_all_clusters" in features


def test_only_the_clusters_asked_for_are_reported(node, blue, green):
    node.plane.put("/load", {"clusters": ["backend"], **INTERVAL})
    node.push_site(blue.address)
    node.push(endpoints(blue.address, locality={"zone": "a"}))
    node.push(static_cluster(green.address, name="other"))
    start_reporting(node)

    node.connect().start(Request(headers=HOLD))

    wait_until(lambda: totals(node, "total_requests_in_progress"), "the request in progress")
    assert {report["cluster_name"] for report in cluster_reports(node)} == {"backend"}


def test_dropped_requests_are_reported(node, blue):
    node.plane.put("/load", {"clusters": ["backend"], **INTERVAL})
    node.push_site(blue.address)
    node.push(node.cluster(circuit_breakers={"thresholds": [{"max_pending_requests": 0}]}))
    start_reporting(node)

    assert [node.get().status for _ in range(2)] == [503, 503]

    def dropped():
        return sum(int(report.get("total_dropped_requests", 0)) for report in cluster_reports(node))

    wait_until(lambda: dropped() == 2, "the drops")


def test_load_reporting_resumes_after_a_restart(node, blue):
    node.plane.put("/load", {"clusters": ["backend"], **INTERVAL})
    node.push_site(blue.address)
    start_reporting(node)

    node.plane.stop()
    node.plane.start()

    [first, *_] = wait_until(lambda: node.plane.log("load", node.name), "a new stream")
    assert first["node"]["id"] == node.name


@pytest.fixture
def checking(node, blue, green):
    """A proxy that is asked to check both backends."""
    hosts = [{"address": config.address(backend.address)} for backend in (blue, green)]
    checks = {
        "cluster_name": "checked",
        "health_checks": [http_health_check()],
        "locality_endpoints": [{"locality": {"zone": "a"}, "endpoints": hosts}],
    }
    node.plane.put("/health", {"cluster_health_checks": [checks], "interval": "0.05s"})
    node.push_site(blue.address)
    node.start({"hds_config": grpc_source()})
    return node


def reported_health(node):
    """The latest status of each port."""
    health = {}
    for report in node.plane.log("health", node.name):
        for cluster in report.get("endpoint_health_response", {}).get(
            "cluster_endpoints_health", []
        ):
            [group] = cluster["locality_endpoints_health"]
            assert (cluster["cluster_name"], group["locality"]) == ("checked", {"zone": "a"})
            for host in group["endpoints_health"]:
                port = host["endpoint"]["address"]["socket_address"]["port_value"]
                health[port] = host["health_status"]
    return health


def test_health_is_checked_and_reported(checking, blue, green):
    expected = {blue.address.port: "HEALTHY", green.address.port: "HEALTHY"}
    wait_until(lambda: reported_health(checking) == expected, "both to be healthy")
    hello = checking.plane.log("health", checking.name)[0]["health_check_request"]
    assert "HTTP" in hello["capability"]["health_check_protocols"]
    assert green.last.path == "/health"

    green.handler = lambda _: Response(503)

    expected[green.address.port] = "UNHEALTHY"
    wait_until(lambda: reported_health(checking) == expected, "one to be unhealthy")
