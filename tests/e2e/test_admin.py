"""The admin interface's pages, and stopping the process."""

import json
import signal

import pytest

from support import config
from support.backend import Fault
from support.message import Request, Response
from support.net import is_listening


def test_ready(rig):
    response = rig.proxy([]).admin("/ready")

    assert (response.status, response.text) == (200, "LIVE\n")


def test_unknown_path(rig):
    assert rig.proxy([]).admin("/no-such-page").status == 404


def test_listeners_as_json(rig):
    site = rig.site()

    assert json.loads(site.proxy.admin("/listeners?format=json").text) == {
        "listener_statuses": [{"name": "ingress", "local_address": config.address(site.address)}]
    }


def test_clusters_as_json(rig):
    up, down = rig.backend().address, rig.address()
    hosts = (
        config.endpoint(up, load_balancing_weight=3),
        config.endpoint(down, health_status="UNHEALTHY"),
    )
    site = rig.serve(config.hcm(), config.cluster(*hosts))
    assert site.get().status == 200

    [cluster] = json.loads(site.proxy.admin("/clusters?format=json").text)["cluster_statuses"]

    first, second = cluster["host_statuses"]
    assert cluster["name"] == "backend"
    assert cluster["circuit_breakers"]["thresholds"][1]["priority"] == "HIGH"
    assert (first["address"], first["weight"]) == (config.address(up), 3)
    assert first["health_status"] == {"eds_health_status": "HEALTHY"}
    assert second["health_status"] == {"eds_health_status": "UNHEALTHY"}
    assert {"name": "rq_total", "value": "1"} in first["stats"]
    assert {"name": "cx_active", "type": "GAUGE"} in second["stats"]


def test_stats_count_requests_across_workers(rig):
    site = rig.site(config.hcm(config.route("/status")), workers=2)
    site.backend.handler = lambda seen: Response(int(seen.path[-3:]))
    for path in ["/status/200"] * 5 + ["/status/500", "/unrouted"]:
        site.get(path)
    site.fetch(Request(path="/status/200"), "h2")

    listener = f"listener.{site.address.host}_{site.address.port}"
    site.proxy.wait_for_stats(
        {
            "server.live": 1,
            "server.concurrency": 2,
            f"{listener}.downstream_cx_total": 8,
            f"{listener}.downstream_cx_active": 0,
            "http.ingress.downstream_cx_total": 8,
            "http.ingress.downstream_cx_http1_total": 7,
            "http.ingress.downstream_cx_http2_total": 1,
            "http.ingress.downstream_rq_total": 8,
            "http.ingress.downstream_rq_active": 0,
            "http.ingress.downstream_rq_2xx": 6,
            "http.ingress.downstream_rq_4xx": 1,
            "http.ingress.downstream_rq_5xx": 1,
            "http.ingress.no_route": 1,
            "cluster.backend.membership_total": 1,
            "cluster.backend.membership_healthy": 1,
            "cluster.backend.upstream_cx_total": len(site.backend.peers),
            "cluster.backend.upstream_rq_total": 7,
            "cluster.backend.upstream_rq_active": 0,
            "cluster.backend.upstream_rq_200": 6,
            "cluster.backend.upstream_rq_2xx": 6,
            "cluster.backend.upstream_rq_500": 1,
        }
    )


def test_gauges_follow_a_request_in_flight(rig):
    site = rig.site()
    site.backend.handler = lambda _: Fault.HANG
    gauges = [
        "http.ingress.downstream_cx_active",
        "http.ingress.downstream_rq_active",
        "cluster.backend.upstream_cx_active",
        "cluster.backend.upstream_rq_active",
    ]
    client = site.connect()
    client.start(Request())

    site.proxy.wait_for_stats(dict.fromkeys(gauges, 1))
    client.close()
    site.proxy.wait_for_stats(dict.fromkeys(gauges, 0))


def test_stats_count_connect_failures(rig):
    site = rig.serve(config.hcm(), config.cluster(rig.address()))
    assert site.get().status == 503

    site.proxy.wait_for_stats({"cluster.backend.upstream_cx_connect_fail": 1})


def test_stats_filter(rig):
    response = rig.site().proxy.admin("/stats?filter=backend.membership_(total|healthy)$")

    assert response.text.splitlines() == [
        "cluster.backend.membership_healthy: 1",
        "cluster.backend.membership_total: 1",
    ]


def test_clusters(rig):
    backend = rig.backend()
    endpoint = config.endpoint(backend.address, load_balancing_weight=3)
    site = rig.serve(config.hcm(), config.cluster(endpoint))
    site.get()
    site.get()

    lines = set(site.proxy.admin("/clusters").text.splitlines())
    facts = ["cx_total::1", "rq_total::2", "health_flags::healthy", "weight::3"]
    assert {f"backend::{backend.address}::{fact}" for fact in facts} <= lines
    assert "backend::default_priority::max_connections::1024" in lines


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "SIGINT"])
def test_clean_exit_with_requests_in_flight(rig, how):
    site = rig.site(workers=2)
    site.backend.handler = lambda _: Fault.HANG
    site.connect()
    site.connect("h1").start(Request())
    site.connect("h2").start(Request())
    site.backend.wait_for_requests(2)

    assert site.proxy.stop(how) == 0
    assert not is_listening(site.proxy.admin_address)
