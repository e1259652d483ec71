"""Sampling, B3 propagation, and the spans that reach a Zipkin collector."""

import re
import secrets
import time

import pytest

from support import config
from support.config import route
from support.message import Request
from support.script import in_turn
from support.telemetry import ZipkinCollector
from support.variants import INTERNAL, Variants, serve
from support.wait import wait_until

NODE = {"id": "node-1", "cluster": "shop"}
PARENT = "00000000000000aa"


def bootstrap(**zipkin):
    layer = {"name": "static", "static_layer": {"tracing": {"zipkin": zipkin}}}
    return {"node": NODE, "layered_runtime": {"layers": [layer]}}


def literal(name, value):
    return {"tag": name, "literal": {"value": value}}


@pytest.fixture(scope="module")
def collector(shared_rig):
    return ZipkinCollector(shared_rig)


@pytest.fixture(scope="module")
def shared_sites(shared_rig, collector):
    def traced(zipkin=(), manager=(), **tracing):
        routes = [
            route("/named") | {"decorator": {"operation": "checkout"}},
            route("/never") | {"tracing": {"random_sampling": {"numerator": 0}}},
            route("/always") | {"tracing": {"random_sampling": {"numerator": 100}}},
            route("/tagged") | {"tracing": {"custom_tags": [literal("fixed", "route")]}},
            route("/retry", retry_policy={"retry_on": "5xx"}),
            route(),
        ]
        tracing["provider"] = collector.provider(**dict(zipkin))
        return config.hcm(*routes, tracing=tracing, **dict(manager))

    tags = [
        literal("fixed", "manager"),
        {"tag": "header", "request_header": {"name": "x-key", "default_value": "none"}},
        {"tag": "absent", "request_header": {"name": "x-absent"}},
        {"tag": "zone", "environment": {"name": "TEST_ZONE"}},
    ]
    managers = {
        "all": traced(),
        "tags": traced(custom_tags=tags, max_path_tag_length=24),
        "unshared": traced({"shared_span_context": False, "trace_id_128bit": True}),
        "children": traced(spawn_upstream_span=True),
        "router_children": traced(manager={"filters": [config.router(start_child_span=True)]}),
        "none": traced(manager=INTERNAL, random_sampling={"value": 0}),
        "half": traced(random_sampling={"value": 50}),
        "no_clients": traced(random_sampling={"value": 0}, client_sampling={"value": 0}),
        "capped": traced(overall_sampling={"value": 0}),
        "off": config.hcm(),
    }
    fields = {"bootstrap": bootstrap(min_flush_spans=1), "env": {"TEST_ZONE": "north"}}
    return Variants(shared_rig, managers, collector.cluster, **fields)


@pytest.fixture
def sites(shared_sites):
    return shared_sites.fresh()


@pytest.fixture
def span_of(sites, collector):
    def send(name, path="/", **fields):
        sites[name].get(path, **fields)
        return collector.wait_for_spans(sites.backend.last.headers["x-b3-traceid"])[0]

    return send


def b3(sampled="1"):
    return {"x-b3-traceid": secrets.token_hex(16), "x-b3-spanid": PARENT, "x-b3-sampled": sampled}


def test_new_trace(sites, collector, span_of):
    before = time.time()
    span = span_of("all", "/a?q", headers={"user-agent": "tester"})
    sent = sites.backend.last.headers

    assert re.fullmatch("[0-9a-f]{16}", span["traceId"])
    assert (sent["x-b3-spanid"], sent["x-b3-sampled"]) == (span["id"], "1")
    assert "x-b3-parentspanid" not in sent
    assert "parentId" not in span
    assert (span["name"], span["kind"]) == ("proxy.test", "SERVER")
    assert span["localEndpoint"]["serviceName"] == "shop"
    assert before - 1 < span["timestamp"] / 1e6 < time.time() + 1
    assert 0 < span["duration"] < 20e6
    expected = {
        "component": "proxy",
        "node_id": "node-1",
        "guid:x-request-id": sent["x-request-id"],
        "http.method": "GET",
        "http.url": "http://proxy.test/a?q",
        "http.protocol": "HTTP/1.1",
        "http.status_code": "200",
        "user_agent": "tester",
        "peer.address": "127.0.0.1",
        "upstream_cluster": "backend",
        "request_size": "0",
        "response_size": "0",
        "response_flags": "-",
    }
    assert {name: span["tags"].get(name) for name in expected} == expected
    assert "error" not in span["tags"]
    report = collector.backend.requests[0]
    assert (report.method, report.path, report.authority) == ("POST", collector.ENDPOINT, "zipkin")
    assert report.headers["content-type"] == "application/json"


def test_server_span_shares_the_callers_id(span_of):
    headers = b3()
    span = span_of("all", headers=headers)

    assert (span["traceId"], span["id"], span["shared"]) == (headers["x-b3-traceid"], PARENT, True)


def test_unshared_span_is_the_callers_child(sites, span_of):
    span = span_of("unshared", headers=b3())
    sent = sites.backend.last.headers

    assert span["parentId"] == sent["x-b3-parentspanid"] == PARENT
    assert span["id"] == sent["x-b3-spanid"] != PARENT


def test_long_trace_ids(span_of):
    assert re.fullmatch("[0-9a-f]{32}", span_of("unshared")["traceId"])


def test_single_b3_header_is_passed_on_in_that_form(sites, collector):
    trace = secrets.token_hex(8)
    sent = sites["unshared"].forwarded(headers={"b3": f"{trace}-{PARENT}-1"}).headers
    (span,) = collector.wait_for_spans(trace)

    assert span["parentId"] == PARENT
    assert sent["b3"] == f"{trace}-{span['id']}-1-{PARENT}"
    assert "x-b3-traceid" not in sent


def test_callers_decision_overrides_sampling(sites, collector, span_of):
    declined = b3("0")

    assert sites["all"].forwarded(headers=declined).headers["x-b3-sampled"] == "0"
    assert span_of("none", headers=b3())
    assert span_of("all")
    assert not collector.spans(declined["x-b3-traceid"])


@pytest.mark.parametrize(
    ("name", "path", "headers", "sampled", "mark"),
    [
        ("all", "/", {}, "1", "9"),
        ("all", "/never", {}, "0", "4"),
        ("none", "/", {}, "0", "4"),
        ("none", "/always", {}, "1", "9"),
        ("none", "/", {"x-envoy-force-trace": "1"}, "1", "a"),
        ("none", "/", {"x-client-trace-id": "1"}, "1", "b"),
        ("no_clients", "/", {"x-client-trace-id": "1"}, "0", "4"),
        ("no_clients", "/", {"x-envoy-force-trace": "1"}, "0", "4"),
        ("capped", "/", {"x-client-trace-id": "1"}, "0", "4"),
    ],
)
def test_sampling_is_recorded_in_the_request_id(sites, name, path, headers, sampled, mark):
    sent = sites[name].forwarded(path, headers=headers).headers

    assert (sent["x-b3-sampled"], sent["x-request-id"][14]) == (sampled, mark)


def test_random_sampling_follows_the_request_id(sites):
    def sampled(number, mark="4"):
        headers = {"x-request-id": f"{number:08x}-0000-{mark}000-8000-000000000000"}
        return sites["half"].forwarded(headers=headers).headers["x-b3-sampled"]

    assert [sampled(number) for number in [0, 4999, 5000, 9999, 10_000]] == list("11001")
    assert sampled(9999, mark="9") == "1"


def test_without_tracing_b3_headers_pass_untouched(sites):
    headers = b3()
    sent = sites["off"].forwarded(headers=headers).headers

    assert {name: value for name, value in sent if "b3" in name} == headers


def test_custom_tags(span_of):
    tags = span_of("tags", headers={"x-key": "sent"})["tags"]
    assert (tags["fixed"], tags["header"], tags["zone"]) == ("manager", "sent", "north")
    assert "absent" not in tags

    tags = span_of("tags", "/tagged" + "x" * 50)["tags"]
    assert (tags["fixed"], tags["header"]) == ("route", "none")
    assert tags["http.url"] == "http://proxy.test/tagged" + "x" * 17


def test_decorator_names_the_span(span_of):
    assert span_of("all", "/named")["name"] == "checkout"


@pytest.mark.parametrize(("status", "error"), [(404, None), (500, "true")])
def test_server_errors_are_marked(sites, span_of, status, error):
    sites.backend.handler = in_turn(status)

    assert span_of("all")["tags"].get("error") == error


@pytest.mark.parametrize("site", ["children", "router_children"])
def test_each_try_can_have_its_own_span(sites, collector, site):
    sites.backend.handler = in_turn(503)
    trace = sites[site].forwarded("/retry").headers["x-b3-traceid"]
    spans = {span["id"]: span for span in collector.wait_for_spans(trace, 3)}
    tries = [spans.pop(seen.headers["x-b3-spanid"]) for seen in sites.backend.requests]
    (server,) = spans.values()

    assert [(span["kind"], span["parentId"]) for span in tries] == [("CLIENT", server["id"])] * 2
    assert [span["tags"]["http.status_code"] for span in tries] == ["503", "200"]


def test_spans_are_sent_on_a_timer(rig):
    collector = ZipkinCollector(rig)
    manager = config.hcm(tracing={"provider": collector.provider()})
    fields = bootstrap(min_flush_spans=100, flush_interval_ms=50)
    site = serve(rig, manager, collector.cluster, bootstrap=fields)

    assert collector.wait_for_spans(site.forwarded().headers["x-b3-traceid"])
    counted = ["tracing.zipkin.spans_sent", "tracing.zipkin.reports_sent"]
    site.proxy.wait_for_stats(dict.fromkeys([*counted, "http.ingress.tracing.random_sampling"], 1))


def test_dead_collector_does_not_affect_requests(rig, collector):
    manager = config.hcm(tracing={"provider": collector.provider()})
    dead = config.cluster(rig.address(), name="zipkin")
    site = serve(rig, manager, dead, bootstrap=bootstrap(min_flush_spans=1))

    assert {site.fetch(Request()).status for _ in range(5)} == {200}
    wait_until(lambda: site.proxy.stats()["cluster.zipkin.upstream_cx_connect_fail"], "a failure")
