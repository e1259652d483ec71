"""W3C's trace context, and the spans that reach an OpenTelemetry collector."""

import re
import secrets
import time

import pytest

from support import config
from support.backend import Fault
from support.otlp import OtlpCollector
from support.script import in_turn
from support.variants import Variants, serve
from support.wait import wait_until

PARENT = "00000000000000aa"
LAYER = {"name": "static", "static_layer": {"tracing.opentelemetry.min_flush_spans": 1}}
AT_ONCE = {"layered_runtime": {"layers": [LAYER]}}


def part(kind, name, message, **fields):
    return config.extension(
        f"envoy.tracers.opentelemetry.{kind}.{name}",
        f"tracers.opentelemetry.{kind}.v3.{message}Config",
        **fields,
    )


def ratio(percent):
    share = {"sampling_percentage": {"numerator": percent}}
    return part("samplers", "trace_id_ratio_based", "TraceIdRatioBasedSampler", **share)


def caller(flags="01", trace=None):
    return {"traceparent": f"00-{trace or secrets.token_hex(16)}-{PARENT}-{flags}"}


def context_sent(site, **fields):
    """The trace id, span id and flags that the backend is given."""
    return site.forwarded(**fields).headers["traceparent"].split("-")[1:]


@pytest.fixture(scope="module")
def collector(shared_rig):
    return OtlpCollector(shared_rig)


@pytest.fixture(scope="module")
def shared_sites(shared_rig, collector):
    def traced(transport="grpc", tracing=(), **fields):
        provider = collector.provider(transport, **fields)
        return config.hcm(tracing={"provider": provider, **dict(tracing)})

    static = {"attributes": {"team": "blue"}}
    detectors = [
        part("resource_detectors", "environment", "EnvironmentResourceDetector"),
        part("resource_detectors", "static_config", "StaticConfigResourceDetector", **static),
    ]
    following = part("samplers", "parent_based", "ParentBasedSampler", wrapped_sampler=ratio(0))
    managers = {
        "grpc": traced(service_name="shop"),
        "http": traced("http", service_name="shop"),
        "children": traced(tracing={"spawn_upstream_span": True}),
        "none": traced(tracing={"random_sampling": {"value": 0}}),
        "described": traced(resource_detectors=detectors),
        "always": traced(sampler=part("samplers", "always_on", "AlwaysOnSampler")),
        "half": traced(sampler=ratio(50)),
        "following": traced(sampler=following),
    }
    env = {"OTEL_RESOURCE_ATTRIBUTES": "zone=north,team=red"}
    return Variants(shared_rig, managers, collector.cluster, bootstrap=AT_ONCE, env=env)


@pytest.fixture
def sites(shared_sites):
    return shared_sites.fresh()


@pytest.fixture
def span_of(sites, collector):
    def send(name, **fields):
        sites[name].get(**fields)
        return collector.wait_for_spans(sites.backend.last.headers["traceparent"].split("-")[1])[0]

    return send


@pytest.mark.parametrize(
    ("transport", "path", "content_type"),
    [
        ("grpc", "/opentelemetry.proto.collector.trace.v1.TraceService/Export", "application/grpc"),
        ("http", "/v1/traces", "application/x-protobuf"),
    ],
)
def test_new_trace(sites, collector, span_of, transport, path, content_type):
    before = time.time()
    span = span_of(transport)

    assert re.fullmatch("[0-9a-f]{32}-[0-9a-f]{16}", f"{span.trace_id}-{span.id}")
    assert sites.backend.last.headers["traceparent"] == f"00-{span.trace_id}-{span.id}-01"
    assert (span.name, span.kind, span.parent, span.failed) == ("ingress", "SERVER", "", False)
    assert before - 1 < span.start <= span.end < time.time() + 1
    assert span.resource["service.name"] == "shop"
    expected = {"http.method": "GET", "http.status_code": "200", "upstream_cluster": "backend"}
    assert expected.items() <= span.attributes.items()
    report = collector.backend.last
    assert (report.method, report.authority, report.path) == ("POST", "collector.test", path)
    assert (report.headers["content-type"], report.headers["x-tenant"]) == (content_type, "blue")


def test_callers_trace_and_state_go_on(sites, span_of):
    headers = caller() | {"tracestate": "a=1,b=2"}
    span = span_of("grpc", headers=headers)

    assert span.trace_id in headers["traceparent"]
    assert span.parent == PARENT != span.id
    assert span.state == sites.backend.last.headers["tracestate"] == "a=1,b=2"


def test_unsampled_traces_are_carried_but_not_reported(sites, collector, span_of):
    unsampled = [
        context_sent(sites["grpc"], headers=caller("00")),
        context_sent(sites["none"], headers=caller("01")),
    ]
    span_of("grpc")

    assert [(flags, collector.trace(trace)) for trace, _, flags in unsampled] == [("00", [])] * 2


@pytest.mark.parametrize("text", ["nonsense", f"00-{'0' * 32}-{PARENT}-01"])
def test_malformed_context_passes_untouched(sites, text):
    assert sites["grpc"].forwarded(headers={"traceparent": text}).headers["traceparent"] == text


def test_upstream_span_is_a_child(sites, collector):
    trace, sent, _ = context_sent(sites["children"])
    spans = {span.kind: span for span in collector.wait_for_spans(trace, 2)}

    assert (spans["CLIENT"].id, spans["CLIENT"].parent) == (sent, spans["SERVER"].id)
    assert spans["CLIENT"].name == "router backend egress"


@pytest.mark.parametrize(("status", "failed"), [(404, False), (503, True)])
def test_server_errors_set_the_status(sites, span_of, status, failed):
    sites.backend.handler = in_turn(status)

    assert span_of("grpc").failed == failed


def test_resource_detectors(span_of):
    expected = {"service.name": "unknown_service:envoy", "zone": "north", "team": "blue"}

    assert expected.items() <= span_of("described").resource.items()


def test_samplers(sites):
    def flags(name, headers=()):
        return context_sent(sites[name], headers=headers)[2]

    assert flags("always", caller("00")) == "01"
    assert (flags("following"), flags("following", caller())) == ("00", "01")
    traces = [f"{first:02x}".ljust(31, "0") + "1" for first in [0, 49, 50, 99, 100]]
    assert [flags("half", caller(trace=trace))[1] for trace in traces] == list("11001")


@pytest.mark.differs
def test_bytes_that_are_not_utf8_are_replaced(span_of):
    span = span_of("grpc", headers={"user-agent": "a\xffb"})

    assert span.attributes["user_agent"] == "a\ufffdb"


@pytest.mark.differs
def test_spans_are_dropped_while_the_collector_is_stuck(rig):
    collector = OtlpCollector(rig)
    collector.backend.handler = lambda _: Fault.HANG
    manager = config.hcm(tracing={"provider": collector.provider(max_cache_size=2)})
    site = serve(rig, manager, collector.cluster, bootstrap=AT_ONCE)

    assert {site.get().status for _ in range(20)} == {200}
    dropped = "tracing.opentelemetry.spans_dropped"
    wait_until(lambda: site.proxy.stats()[dropped] >= 10, "all but four reports and two spans")
