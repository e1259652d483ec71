"""Loggers, tracers and sinks are reloaded under load, and lose nothing."""

import json
from contextlib import closing

import pytest

from support import config
from support.access_log import AccessLog, text_format
from support.load import Load
from support.otlp import OtlpCollector
from support.plugins import actions, wait_until_drained
from support.telemetry import StatsdReceiver, ZipkinCollector
from support.variants import serve
from support.wait import wait_until

pytestmark = pytest.mark.plugins


def reload_under_load(site, plugin):
    """Returns the path of each request. The last reload comes when all have been answered."""

    def reload():
        assert actions(site.proxy.reload(f"name={plugin}&force")) == {plugin: "reloaded"}

    with Load(site) as load:
        for _ in range(3):
            load.advance()
            reload()
        load.advance()
    assert not load.failures
    reload()
    wait_until_drained(site.proxy)
    return sorted(exchange.request.path for exchange in load.exchanges)


def traced_site(rig, collector, tracer):
    """Its tracer sends nothing until it is replaced."""
    seldom = {"min_flush_spans": 100_000, "flush_interval_ms": 600_000}
    layer = {"name": "static", "static_layer": {"tracing": {tracer: seldom}}}
    manager = config.hcm(tracing={"provider": collector.provider()})
    bootstrap = {"layered_runtime": {"layers": [layer]}}
    return serve(rig, manager, collector.cluster, bootstrap=bootstrap, workers=2)


def path_of(tags):
    return "/" + tags["http.url"].rpartition("/")[2]


def test_file_logger(rig):
    log = AccessLog(rig, text_format("%REQ(:PATH)%"))
    site = serve(rig, config.hcm(access_log=[log.config]), workers=2)
    paths = reload_under_load(site, "file_logger")

    wait_until(lambda: len(log.lines()) >= len(paths), "every line")
    assert sorted(log.lines()) == paths


def test_zipkin(rig):
    collector = ZipkinCollector(rig)
    paths = reload_under_load(traced_site(rig, collector, "zipkin"), "zipkin")

    spans = [span for report in collector.backend.requests for span in json.loads(report.body)]
    assert sorted(path_of(span["tags"]) for span in spans) == paths


def test_opentelemetry(rig):
    collector = OtlpCollector(rig)
    paths = reload_under_load(traced_site(rig, collector, "opentelemetry"), "opentelemetry")

    assert sorted(path_of(span.attributes) for span in collector.spans) == paths


def test_statsd(rig):
    receiver = rig.enter_context(closing(StatsdReceiver()))
    sink = {
        "@type": "type.googleapis.com/envoy.config.metrics.v3.StatsdSink",
        "address": config.address(receiver.address),
    }
    name = "http.ingress.downstream_rq_total"
    bootstrap = {
        "stats_flush_interval": "0.05s",
        "stats_sinks": [{"name": "envoy.stat_sinks.statsd", "typed_config": sink}],
        "stats_config": {"stats_matcher": {"inclusion_list": {"patterns": [{"exact": name}]}}},
    }
    paths = reload_under_load(serve(rig, config.hcm(), bootstrap=bootstrap, workers=2), "statsd")

    wait_until(lambda: sum(receiver.values(f"envoy.{name}", "c")) == len(paths), "every request")
