"""The names of stats, their tags, and how they are exported."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support import config
from support.message import Request
from support.script import in_turn
from support.server import Server
from support.telemetry import StatsdReceiver
from support.variants import serve
from support.wait import DEADLINE, wait_until

OFTEN = {"stats_flush_interval": "0.05s"}


@pytest.fixture(scope="module")
def site(shared_rig):
    """A proxy that has served four requests on two connections, and serves no more."""
    checkout = {
        "name": "checkout",
        "headers": [{"name": ":path", "string_match": {"exact": "/pay"}}],
    }
    routes = [config.route("/pay") | {"stat_prefix": "pay"}, config.route("/app")]
    host = config.virtual_host("shop", ["*"], *routes, virtual_clusters=[checkout])
    manager = config.hcm(route_config={"virtual_hosts": [host]})
    site = serve(shared_rig, manager, bootstrap=OFTEN)
    site.backend.handler = in_turn(200, 201, 503)
    client = site.connect()
    for path in ["/pay", "/app", "/unrouted"]:
        client.fetch(Request(path=path))
    site.fetch(Request(path="/app"), "h2")
    site.close()
    site.proxy.wait_for_stats({"http.ingress.downstream_cx_destroy": 2})
    return site


def under(prefix, **stats):
    return {f"{prefix}.{name}": value for name, value in stats.items()}


def prometheus(proxy, query=""):
    lines = proxy.admin("/stats/prometheus" + query).text.splitlines()
    samples = (re.fullmatch(r"(\w+)(?:\{(.*)\})? (\S+)", line) for line in lines)
    return [
        (sample[1], dict(re.findall(r'(\w+)="([^"]*)"', sample[2] or "")), float(sample[3]))
        for sample in samples
        if sample
    ]


def test_connection_manager(site):
    site.proxy.wait_for_stats(
        under(
            "http.ingress",
            downstream_cx_total=2,
            downstream_cx_http1_total=1,
            downstream_cx_http2_total=1,
            downstream_cx_active=0,
            downstream_cx_destroy_remote=2,
            downstream_rq_total=4,
            downstream_rq_http1_total=3,
            downstream_rq_http2_total=1,
            downstream_rq_completed=4,
            downstream_rq_2xx=2,
            downstream_rq_4xx=1,
            downstream_rq_5xx=1,
            no_route=1,
            rq_total=4,
        )
    )


def test_listener(site):
    listener = f"listener.127.0.0.1_{site.address.port}"
    site.proxy.wait_for_stats(
        under(listener, downstream_cx_total=2, downstream_cx_destroy=2, downstream_cx_active=0)
        | under(f"{listener}.http.ingress", downstream_rq_2xx=2, downstream_rq_completed=4)
    )


def test_cluster(site):
    codes = {"upstream_rq_200": 1, "upstream_rq_2xx": 2, "upstream_rq_503": 1, "upstream_rq_5xx": 1}
    site.proxy.wait_for_stats(
        under("cluster.backend", upstream_rq_total=3, upstream_rq_completed=3, **codes)
        | under("cluster.backend", upstream_cx_total=1, upstream_cx_http1_total=1)
        | under("cluster.backend", membership_total=1, membership_healthy=1)
        | under("cluster.backend.external", **codes)
    )


def test_virtual_clusters_and_routes(site):
    site.proxy.wait_for_stats(
        under("vhost.shop.vcluster.checkout", upstream_rq_total=1, upstream_rq_200=1)
        | under("vhost.shop.vcluster.other", upstream_rq_total=2, upstream_rq_5xx=1)
        | under("vhost.shop.route.pay", upstream_rq_total=1, upstream_rq_2xx=1)
    )


@pytest.mark.parametrize("prefix", ["http.ingress.downstream", "cluster.backend.upstream"])
@pytest.mark.parametrize("direction", ["rx", "tx"])
def test_bytes_are_counted(site, prefix, direction):
    assert site.proxy.stats()[f"{prefix}_cx_{direction}_bytes_total"] > 100


@pytest.mark.parametrize(
    ("name", "family", "count"),
    [
        ("http.ingress.downstream_rq_time", "envoy_http_downstream_rq_time", 4),
        ("http.ingress.downstream_cx_length_ms", "envoy_http_downstream_cx_length_ms", 2),
        ("cluster.backend.upstream_rq_time", "envoy_cluster_upstream_rq_time", 3),
        ("cluster.backend.upstream_cx_connect_ms", "envoy_cluster_upstream_cx_connect_ms", 1),
    ],
)
def test_histogram(site, name, family, count):
    def samples(suffix):
        found = prometheus(site.proxy, f"?filter=^{name}$")
        return [(labels, value) for metric, labels, value in found if metric == family + suffix]

    wait_until(lambda: [value for _, value in samples("_count")] == [count], "the histogram")
    buckets = {labels["le"]: value for labels, value in samples("_bucket")}
    assert list(buckets)[:4] == ["0.5", "1", "5", "10"]
    assert list(buckets.values()) == sorted(buckets.values())
    assert buckets["3600000"] == buckets["+Inf"] == count
    assert re.search(rf"^{name}: P0\(.*P50\(.*P99\(.*P100\(", site.proxy.admin("/stats").text, re.M)


def test_default_tags(site):
    cluster = {"envoy_cluster_name": "backend"}
    manager = {"envoy_http_conn_manager_prefix": "ingress"}
    listener = {"envoy_listener_address": f"127.0.0.1_{site.address.port}"}
    success = {"envoy_response_code_class": "2"}
    virtual = {"envoy_virtual_host": "shop", "envoy_virtual_cluster": "checkout"}
    samples = prometheus(site.proxy)

    for sample in [
        ("envoy_cluster_upstream_rq_total", cluster, 3),
        ("envoy_cluster_upstream_rq", cluster | {"envoy_response_code": "503"}, 1),
        ("envoy_cluster_upstream_rq_xx", cluster | success, 2),
        ("envoy_http_downstream_rq_xx", manager | success, 2),
        ("envoy_listener_downstream_cx_total", listener, 2),
        ("envoy_listener_http_downstream_rq_xx", listener | manager | success, 2),
        ("envoy_vhost_vcluster_upstream_rq_total", virtual, 1),
        ("envoy_server_live", {}, 1),
    ]:
        assert sample in samples


def test_promtool_accepts_the_output(site):
    search = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    promtool = shutil.which("promtool", path=search) or pytest.skip("promtool is not installed")
    response = site.proxy.admin("/stats/prometheus")
    result = subprocess.run(
        [promtool, "check", "metrics"],
        input=response.text,
        capture_output=True,
        text=True,
        timeout=DEADLINE,
    )

    assert response.headers["content-type"].startswith("text/plain")
    assert "# TYPE envoy_cluster_upstream_rq_time histogram\n" in response.text
    # Status 3 is for remarks on style, which Envoy's names draw. Invalid input gives 1.
    assert result.returncode in {0, 3}, result.stderr[:2000]


def test_formats_and_usedonly(site):
    name, unused = "http.ingress.downstream_rq_total", "http.ingress.downstream_rq_3xx"
    listing = json.loads(site.proxy.admin(f"/stats?format=json&filter=^{name}$").body)

    assert listing["stats"] == [{"name": name, "value": 4}]
    assert "envoy_server_live" in site.proxy.admin("/stats?format=prometheus").text
    assert site.proxy.stats()[unused] == 0
    used = site.proxy.admin("/stats?usedonly").text
    assert (name in used, unused in used) == (True, False)


def test_custom_tags_and_buckets(rig):
    stats_config = {
        "use_all_default_tags": False,
        "stats_tags": [
            {"tag_name": "service", "regex": r"^cluster\.((.+?)\.)"},
            {"tag_name": "zone", "fixed_value": "north"},
        ],
        "histogram_bucket_settings": [{"match": {"suffix": "rq_time"}, "buckets": [1, 60_000]}],
    }
    site = serve(rig, config.hcm(), bootstrap=OFTEN | {"stats_config": stats_config})
    site.get()
    tags = {"service": "backend", "zone": "north"}
    bucket = ("envoy_cluster_upstream_rq_time_bucket", tags | {"le": "60000"}, 1)

    wait_until(lambda: bucket in prometheus(site.proxy), "the bucket")
    samples = prometheus(site.proxy)
    assert ("envoy_cluster_upstream_rq_200", tags, 1) in samples
    assert ("envoy_http_ingress_downstream_rq_total", {"zone": "north"}, 1) in samples


@pytest.mark.parametrize(
    ("matcher", "kept"),
    [
        ({"inclusion_list": {"patterns": [{"prefix": "cluster."}]}}, [True, True, False]),
        ({"exclusion_list": {"patterns": [{"suffix": "_200"}]}}, [True, False, True]),
        ({"reject_all": True}, [False, False, False]),
    ],
    ids=["inclusion", "exclusion", "none"],
)
def test_stats_matcher(rig, matcher, kept):
    site = serve(rig, config.hcm(), bootstrap={"stats_config": {"stats_matcher": matcher}})
    site.forwarded()
    stats = site.proxy.stats()

    names = [
        "cluster.backend.upstream_rq_total",
        "cluster.backend.upstream_rq_200",
        "http.ingress.rq_total",
    ]
    assert [name in stats for name in names] == kept


@pytest.mark.parametrize(("fields", "prefix"), [({}, "envoy"), ({"prefix": "edge"}, "edge")])
def test_statsd_sink(rig, fields, prefix):
    receiver = rig.enter_context(closing(StatsdReceiver()))
    sink = {
        "@type": "type.googleapis.com/envoy.config.metrics.v3.StatsdSink",
        "address": config.address(receiver.address),
        **fields,
    }
    # Few stats, so that no datagram is lost while the test is not reading.
    patterns = [{"prefix": "http.ingress.downstream_rq_t"}, {"suffix": "membership_total"}]
    bootstrap = OFTEN | {
        "stats_sinks": [{"name": "envoy.stat_sinks.statsd", "typed_config": sink}],
        "stats_config": {"stats_matcher": {"inclusion_list": {"patterns": patterns}}},
    }
    site = serve(rig, config.hcm(), bootstrap=bootstrap)
    requests = f"{prefix}.http.ingress.downstream_rq"

    for total in [1, 2, 3]:
        site.get()
        wait_until(lambda n=total: sum(receiver.values(f"{requests}_total", "c")) == n, "a delta")
    wait_until(lambda: len(receiver.values(f"{requests}_time", "ms")) == 3, "each timing")
    assert set(receiver.values(f"{requests}_total", "c")) <= {0, 1}
    assert set(receiver.values(f"{prefix}.cluster.backend.membership_total", "g")) == {1}


def test_statsd_sink_over_tcp(rig):
    received = []

    def collect(sock, _peer):
        with sock.makefile() as lines:
            for line in lines:
                received.append(line)

    server = rig.enter_context(closing(Server(rig.address(), collect)))
    sink = {
        "@type": "type.googleapis.com/envoy.config.metrics.v3.StatsdSink",
        "tcp_cluster_name": "statsd",
    }
    bootstrap = OFTEN | {
        "node": {"id": "node-1", "cluster": "shop"},
        "stats_sinks": [{"name": "envoy.stat_sinks.statsd", "typed_config": sink}],
    }
    cluster = config.cluster(server.address, name="statsd")
    serve(rig, config.hcm(), cluster, bootstrap=bootstrap).get()

    lines = {"envoy.http.ingress.downstream_rq_total:1|c\n", "envoy.server.live:1|g\n"}
    assert wait_until(lambda: lines <= set(received), "a counter and a gauge")


def test_histograms_in_json(site):
    name = "http.ingress.downstream_rq_time"

    def histograms():
        page = site.proxy.admin(f"/stats?format=json&usedonly&filter=^{name}$")
        return [item["histograms"] for item in json.loads(page.body)["stats"]]

    (found,) = wait_until(histograms, "the histogram")
    (computed,) = found["computed_quantiles"]
    values = [value["cumulative"] for value in computed["values"]]
    assert found["supported_quantiles"] == [0, 25, 50, 75, 90, 95, 99, 99.5, 99.9, 100]
    assert (computed["name"], len(values), values) == (name, 10, sorted(values))
