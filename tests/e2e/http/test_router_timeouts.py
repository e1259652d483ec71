"""The router's timers, hedging, and the x-envoy-* headers by which internal clients steer it."""

import threading

import pytest

from support import config
from support.backend import Fault, echo
from support.config import route
from support.message import Request, Response, gated
from support.script import in_turn, trickle
from support.variants import INTERNAL, Variants
from support.wait import DEADLINE, wait_until

EXPECTED = "x-envoy-expected-rq-timeout-ms"
GRPC = {"content-type": "application/grpc"}


def per_try(timeout, on="5xx", **fields):
    return {"retry_policy": {"retry_on": on, "per_try_timeout": timeout, **fields}}


@pytest.fixture(scope="module")
def shared_sites(shared_rig):
    hedging = {"hedge_policy": {"hedge_on_per_try_timeout": True}}
    routes = [
        route("/short", timeout="0.2s"),
        route("/try/once", **per_try("0.2s", "retriable-4xx")),
        route("/try/many", timeout="0.3s", **per_try("0.05s", num_retries=1000)),
        route("/try/long", **per_try("7s")),
        route("/try/idle", retry_policy={"per_try_idle_timeout": "0.2s"}),
        route("/try", **per_try("0.2s", num_retries=20)),
        route("/hedge", **per_try("0.1s"), **hedging),
        route("/idle", idle_timeout="0.2s"),
        route("/duration", max_stream_duration={"max_stream_duration": "0.2s"}),
        route(
            "/grpc/capped", timeout="0s", max_stream_duration={"grpc_timeout_header_max": "0.2s"}
        ),
        route(
            "/grpc/offset",
            timeout="0s",
            max_stream_duration={
                "grpc_timeout_header_max": "0s",
                "grpc_timeout_header_offset": "99.9s",
            },
        ),
        route("/grpc", timeout="0s", max_stream_duration={"grpc_timeout_header_max": "0s"}),
        route(),
    ]
    strict = config.router(strict_check_headers=["x-envoy-max-retries", "x-envoy-retry-on"])
    respectful = config.router(respect_expected_rq_timeout=True)
    managers = {
        "outside": config.hcm(*routes, use_remote_address=True),
        "inside": config.hcm(*routes, **INTERNAL),
        "strict": config.hcm(filters=[strict], **INTERNAL),
        "respectful": config.hcm(filters=[respectful], **INTERNAL),
    }
    return Variants(shared_rig, managers)


@pytest.fixture
def sites(shared_sites):
    return shared_sites.fresh()


@pytest.fixture
def site(sites):
    return sites["inside"]


def hang(_):
    return Fault.HANG


@pytest.mark.parametrize(
    ("path", "headers", "status", "body"),
    [
        ("/try/once", {}, 504, "upstream request timeout"),
        ("/try/many", {}, 504, "upstream request timeout"),
        ("/idle", {}, 504, "stream timeout"),
        ("/duration", {}, 504, "downstream duration timeout"),
        ("/", {"x-envoy-upstream-rq-timeout-ms": "50"}, 504, "upstream request timeout"),
        ("/", {"x-envoy-upstream-rq-per-try-timeout-ms": "50"}, 504, "upstream request timeout"),
        ("/short", {"x-envoy-upstream-rq-timeout-alt-response": "1"}, 204, ""),
    ],
)
def test_silent_backend(site, path, headers, status, body):
    site.backend.handler = hang
    response = site.get(path, headers=headers)

    assert (response.status, response.text) == (status, body)
    wait_until(lambda: all(seen.cancelled for seen in site.backend.requests), "the cancellation")


def test_route_timeout_starts_when_the_request_is_complete(site):
    site.backend.handler = hang
    response = site.fetch(Request("POST", "/short", body=trickle(0.4)))

    assert response.status == 504
    wait_until(lambda: site.backend.last.complete, "the whole request")


@pytest.mark.parametrize("path", ["/short", "/duration"])
def test_timeout_cuts_a_response_short(site, path):
    site.backend.handler = lambda _: Response(body=trickle())
    response = site.fetch(Request(path=path), "h2")

    assert (response.status, response.aborted) == (200, True)


def test_per_try_timeout_ends_with_the_response_headers(site):
    site.backend.handler = lambda _: Response(body=trickle(0.4))

    assert site.get("/try").complete


def test_per_try_idle_timeout(site):
    gate = threading.Event()
    site.backend.handler = lambda _: Response(body=gated(b"start", gate, b"end"))
    response = site.fetch(Request(path="/try/idle"), "h2")
    gate.set()

    assert (response.text, response.aborted) == ("start", True)


def test_per_try_timeout_is_retried(site):
    site.backend.handler = in_turn(Fault.HANG)

    assert site.get("/try").status == 200
    wait_until(lambda: site.backend.requests[0].cancelled, "the first try's cancellation")
    assert site.proxy.stats()["cluster.backend.upstream_rq_per_try_timeout"] > 0


@pytest.mark.parametrize("winner", [0, 1])
def test_hedged_tries_race(site, winner):
    def handle(seen):
        site.backend.wait_for_requests(2)
        return echo(seen) if seen is site.backend.requests[winner] else Fault.HANG

    site.backend.handler = handle

    assert site.fetch(Request("POST", "/hedge", body=b"hi")).text == "hi"
    wait_until(lambda: site.backend.requests[1 - winner].cancelled, "the loser's cancellation")


def test_hedged_try_that_fails_leaves_the_other_running(site):
    failed = threading.Event()

    def handle(seen):
        if seen is site.backend.requests[0]:
            failed.wait(DEADLINE)
            return echo(seen)
        return Fault.CLOSE

    site.backend.handler = handle
    client = site.connect()
    hedge = {"x-envoy-hedge-on-per-try-timeout": "true", "x-envoy-max-retries": "1"}
    client.start(Request("POST", "/try", headers=hedge))
    wait_until(lambda: sum(seen.cancelled for seen in site.backend.requests), "the second try")
    failed.set()

    assert client.finish().status == 200


@pytest.mark.parametrize(
    ("path", "timeout"), [("/grpc", "50m"), ("/grpc/capped", "1H"), ("/grpc/offset", "100S")]
)
def test_grpc_timeout(site, path, timeout):
    site.backend.handler = hang
    response = site.fetch(Request("POST", path, headers=GRPC | {"grpc-timeout": timeout}), "h2")

    assert (response.status, response.headers["grpc-status"]) == (200, "4")


def test_grpc_timeout_is_ignored_unless_the_route_asks(site):
    seen = site.forwarded(headers=GRPC | {"grpc-timeout": "1n"})

    assert (seen.headers["grpc-timeout"], seen.headers[EXPECTED]) == ("1n", "15000")


@pytest.mark.parametrize(
    ("path", "headers", "expected"),
    [
        ("/try/long", {}, "7000"),
        ("/", {"x-envoy-upstream-rq-timeout-ms": "60000"}, "60000"),
        ("/", {"x-envoy-upstream-rq-timeout-ms": "0"}, None),
        ("/", {"x-envoy-upstream-rq-timeout-ms": "junk"}, "15000"),
        ("/", {"x-envoy-upstream-rq-per-try-timeout-ms": "9000"}, "9000"),
        ("/", {"x-envoy-upstream-rq-per-try-timeout-ms": "20000"}, "15000"),
    ],
)
def test_backend_is_told_the_timeout(site, path, headers, expected):
    seen = site.forwarded(path, headers=headers).headers

    assert seen.get(EXPECTED) == expected
    assert not seen.names() & headers.keys()


def test_expected_timeout_of_the_previous_proxy(sites):
    assert sites["respectful"].forwarded(headers={EXPECTED: "9000"}).headers[EXPECTED] == "9000"
    assert sites["inside"].forwarded(headers={EXPECTED: "9000"}).headers[EXPECTED] == "15000"


@pytest.mark.parametrize(
    ("headers", "answer", "attempts"),
    [
        ({"retry-on": "5xx"}, Response(503), 2),
        ({"retry-on": "junk, 5xx", "max-retries": "3"}, Response(503), 4),
        ({"max-retries": "3"}, Response(503), 1),
        ({"retry-grpc-on": "unavailable"}, Response(headers={"grpc-status": "14"}), 2),
        (
            {"retry-on": "retriable-status-codes", "retriable-status-codes": "1,418"},
            Response(418),
            2,
        ),
        (
            {"retry-on": "retriable-headers", "retriable-header-names": "x-a,x-b"},
            Response(headers={"x-b": "1"}),
            2,
        ),
    ],
)
def test_only_internal_clients_can_ask_for_retries(sites, headers, answer, attempts):
    headers = {f"x-envoy-{name}": value for name, value in headers.items()}

    for name, count in [("inside", attempts), ("outside", 1)]:
        sites.backend.forget()
        sites.backend.handler = lambda _: answer
        sites[name].get(headers=headers)
        assert len(sites.backend.requests) == count, name
        assert not sites.backend.last.headers.names() & headers.keys()


@pytest.mark.parametrize("name", ["x-envoy-max-retries", "x-envoy-retry-on"])
def test_strict_check_headers(sites, name):
    assert sites["strict"].get(headers={name: "junk"}).status == 400
    assert sites["inside"].get(headers={name: "junk"}).status == 200
