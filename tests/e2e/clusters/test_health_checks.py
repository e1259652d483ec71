"""HTTP health checks, and the host's thresholds, warming and event log."""

import json
import threading

import pytest

from support import config, fleet
from support.backend import Fault
from support.fleet import CHECK_PATH, Member, health_check, host, wait_for_health
from support.load import Load
from support.message import Request, Response
from support.wait import wait_until

FAILED = "/failed_active_hc"
STATS = "cluster.backend.health_check."
RARELY = {"interval": "600s", "no_traffic_interval": "600s"}


def checked(rig, *hosts, **check):
    return rig.serve(config.hcm(), config.cluster(*hosts, **health_check(**check)))


def http(**fields):
    return {"http_health_check": {"path": CHECK_PATH, **fields}}


def payload(text):
    return {"text": text.encode().hex()}


NAMED = {"service_name_matcher": {"prefix": "shop"}}
NAME_HEADER = "x-envoy-upstream-healthchecked-cluster"
IN_ORDER = {"receive": [payload("all"), {"binary": "d2VsbA=="}]}
VERDICTS = {
    "ok": ({}, Response(), "healthy"),
    "not_200": ({}, Response(201), FAILED),
    "expected": ({"expected_statuses": [{"start": 400, "end": 405}]}, Response(404), "healthy"),
    "range_end": ({"expected_statuses": [{"start": 100, "end": 200}]}, Response(), FAILED),
    "degraded": ({}, Response(headers={"x-envoy-degraded": "1"}), "/degraded_active_hc"),
    "payloads": (IN_ORDER, Response(body=[b"al", b"l is well"]), "healthy"),
    "out_of_order": (IN_ORDER, Response(body=b"well, all"), FAILED),
    "too_deep": (IN_ORDER, Response(body=b"." * 1024 + b"all well"), FAILED),
    "whole_body": (
        IN_ORDER | {"response_buffer_size": 0},
        Response(body=b"." * 5000 + b"all well"),
        "healthy",
    ),
    "right_service": (NAMED, Response(headers={NAME_HEADER: "shop-1"}), "healthy"),
    "wrong_service": (NAMED, Response(headers={NAME_HEADER: "bank"}), FAILED),
    "closed": ({}, Fault.CLOSE, FAILED),
}


@pytest.mark.parametrize(("protocol", "codec"), [("h1", "HTTP1"), ("h2", "HTTP2")])
def test_verdicts_are_in_when_the_proxy_is_ready(rig, protocol, codec):
    m = {case: Member(rig, 0, protocol) for case in VERDICTS}
    clusters = {}
    for case, (fields, m[case].health, _) in VERDICTS.items():
        check = health_check(**RARELY, **http(codec_client_type=codec, **fields))
        clusters[case] = config.cluster(host(m[case]), **check)
    proxy = fleet.serve(rig, clusters).proxy
    found = {case: fleet.health_flags(proxy, m[case].address, case) for case in VERDICTS}
    assert found == {case: verdict for case, (_, _, verdict) in VERDICTS.items()}


def test_the_request(rig):
    plain, named, elsewhere, port = m = fleet.members(rig, 4)
    hosts = [host(member) for member in m[:3]]
    hosts[0]["endpoint"]["hostname"] = "not-for-checks.test"
    hosts[1]["endpoint"]["health_check_config"] = {"hostname": "own.test"}
    hosts[2]["endpoint"]["health_check_config"] = {"port_value": port.address.port}
    added = [config.header("x-why", "checking")]
    checked(rig, *hosts, **http(method="POST", send=payload("hi"), request_headers_to_add=added))
    seen = plain.checks()[0]
    assert (seen.method, seen.authority, seen.text) == ("POST", "backend", "hi")
    assert (seen.headers["user-agent"], seen.headers["x-why"]) == ("Envoy/HC", "checking")
    assert named.checks()[0].authority == "own.test"
    assert port.checks()
    assert not elsewhere.checks()


@pytest.mark.parametrize("reuse", [True, False])
def test_reuse_connection(rig, reuse):
    member = Member(rig, 0)
    checked(rig, host(member), reuse_connection=reuse)
    wait_until(lambda: len(member.checks()) >= 3, "three checks")
    assert len({id(seen.peer) for seen in member.checks()[:3]}) == (1 if reuse else 3)


@pytest.mark.parametrize(
    ("answers", "flags"),
    [
        ([200, 500], FAILED),
        ([200, 503, 503], "healthy"),
        ([200, 503, 503, 200, 503], "healthy"),
        ([200, 503, 503, 503], FAILED),
        ([200, 500, 200], FAILED),
        ([200, 500, 200, 200], "healthy"),
    ],
)
def test_thresholds(rig, answers, flags):
    script = iter([Response(status) for status in answers])
    backend = rig.backend(handler=lambda _: next(script, Fault.HANG))
    check = http(retriable_statuses=[{"start": 503, "end": 504}])
    site = checked(rig, backend.address, timeout="600s", unhealthy_threshold=3, **check)
    backend.wait_for_requests(len(answers) + 1)
    assert fleet.health_flags(site.proxy, backend.address) == flags


def test_a_check_times_out(rig):
    backend = rig.backend()
    site = checked(rig, backend.address, timeout="0.2s")
    wait_for_health(site.proxy, backend.address, "healthy")
    backend.handler = lambda _: Fault.HANG
    wait_for_health(site.proxy, backend.address, FAILED + "/active_hc_timeout")
    assert site.proxy.stats()[STATS + "network_failure"] >= 2


def test_start_up_waits_for_the_first_round(rig):
    answered = threading.Event()

    def slowly(_request):
        answered.wait(0.5)
        answered.set()
        return Response()

    site = checked(rig, rig.backend(handler=slowly).address, **RARELY)
    assert answered.is_set()
    assert site.proxy.stats()["cluster.backend.membership_healthy"] == 1


def test_event_log(rig):
    member, log = Member(rig, 0), rig.path("events")
    sink = "health_check.event_sinks.file.v3.HealthCheckEventFileSink"
    logger = config.extension("file", sink, event_log_path=str(log))
    cluster = config.cluster(host(member), **health_check(event_logger=[logger]))
    proxy = rig.proxy([], [cluster], ["--file-flush-interval-msec", "20"])
    member.health = Response(503)
    wait_for_health(proxy, member.address, FAILED)
    member.health = Response()
    wait_until(lambda: log.read_text().count("\n") >= 3, "three events")
    events = [json.loads(line) for line in log.read_text().splitlines()]
    assert events[0]["add_healthy_event"] == {"first_check": True}
    assert events[1]["eject_unhealthy_event"]["failure_type"] == "ACTIVE"
    assert events[2]["add_healthy_event"] == {"first_check": False}
    assert events[1]["host"]["socket_address"]["port_value"] == member.address.port
    assert (events[1]["cluster_name"], events[1]["health_checker_type"]) == ("backend", "HTTP")


def test_a_killed_backend_leaves_and_returns_and_no_request_fails(rig):
    m = fleet.members(rig, 3)
    other_host = config.extension("other", "retry.host.previous_hosts.v3.PreviousHostsPredicate")
    retries = {
        "retry_on": "connect-failure,reset",
        "num_retries": 3,
        "retry_host_predicate": [other_host],
        "host_selection_retry_max_attempts": 5,
    }
    breakers = {"thresholds": [{"max_retries": 100}]}
    cluster = config.cluster(*map(host, m), circuit_breakers=breakers, **health_check())
    site = rig.serve(config.hcm(config.route(retry_policy=retries)), cluster, workers=2)
    with Load(site, make_request=lambda _: Request()) as load:
        load.advance()
        m[1].stop()
        wait_until(lambda: site.proxy.stats()[STATS + "failure"] >= 2, "the threshold")
        assert fleet.health_flags(site.proxy, m[1].address) == FAILED
        load.advance()
        m[1].start()
        wait_until(lambda: any(seen.path == "/" for seen in m[1].backend.requests), "traffic")
        load.advance()
    assert not load.failures
