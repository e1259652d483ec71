"""What the router retries, how often, when and where."""

import time

import pytest

from support import config
from support.backend import Fault
from support.config import route
from support.message import KIB, Request, Response
from support.script import in_turn
from support.variants import serve

QUICK = {"retry_back_off": {"base_interval": "0.001s"}}
GRPC_CODES = {
    "cancelled": 1,
    "deadline-exceeded": 4,
    "resource-exhausted": 8,
    "internal": 13,
    "unavailable": 14,
}


def grpc_error(code):
    return Response(headers={"content-type": "application/grpc", "grpc-status": str(code)})


# The condition, first answers that are retried, and first answers that are not.
CONDITIONS = {
    "5xx": ([500, 503, 599, Fault.CLOSE, Fault.RESET], [404, 409]),
    "gateway-error": ([502, 503, 504, Fault.RESET], [500, 501]),
    "reset": ([Fault.CLOSE, Fault.RESET], [503]),
    "reset-before-request": ([], [Fault.RESET, 503]),
    "connect-failure": ([], [Fault.RESET, 503]),
    "refused-stream": ([Fault.REFUSE], [Fault.RESET, 503]),
    "retriable-4xx": ([409], [400, 429, 500]),
    "retriable-status-codes": ([418], [419, 500]),
    "retriable-headers": ([Response(headers={"x-again": "1"})], [500]),
    "envoy-ratelimited": ([Response(429, headers={"x-envoy-ratelimited": "true"})], [429]),
    "reset,retriable-4xx": ([409, Fault.RESET], [500]),
    **{name: ([grpc_error(code)], [grpc_error(2)]) for name, code in GRPC_CODES.items()},
}


def retrying(path, cluster="backend", on="5xx", **policy):
    return route({"path": path}, cluster, retry_policy={"retry_on": on, **QUICK, **policy})


@pytest.fixture(scope="module")
def shared_site(shared_rig):
    backend = shared_rig.backend("h2")
    listed = {
        "retriable_status_codes": [418],
        "retriable_headers": [{"name": "x-again", "present_match": True}],
    }
    only_get = [{"name": ":method", "string_match": {"exact": "GET"}}]
    reset_headers = [
        {"name": "retry-after", "format": "SECONDS"},
        {"name": "x-reset", "format": "UNIX_TIMESTAMP"},
    ]
    elsewhere = config.extension(
        "envoy.retry_host_predicates.previous_hosts",
        "retry.host.previous_hosts.v3.PreviousHostsPredicate",
    )
    capped = {"base_interval": "0.04s", "max_interval": "0.04s"}
    never = {"base_interval": "1000000s"}
    routes = [
        *(retrying(f"/on/{on}", on=on, **listed) for on in CONDITIONS),
        *(retrying(f"/refused/{on}", "refused", on, num_retries=2) for on in CONDITIONS),
        retrying("/three", num_retries=3),
        retrying("/zero", num_retries=0),
        retrying("/get", retriable_request_headers=only_get),
        retrying("/small") | {"request_body_buffer_limit": KIB},
        retrying("/small-refused", "half-dead", "connect-failure")
        | {"request_body_buffer_limit": KIB},
        retrying("/paced", num_retries=12, retry_back_off=capped),
        route("/stuck", timeout="0.3s", retry_policy={"retry_on": "5xx", "retry_back_off": never}),
        retrying("/limited", rate_limited_retry_back_off={"reset_headers": reset_headers}),
        retrying("/breaker", "no-retries"),
        retrying(
            "/elsewhere",
            "lopsided",
            retry_host_predicate=[elsewhere],
            host_selection_retry_max_attempts=50,
        ),
        route("/own", retry_policy={"retry_on": "retriable-4xx"}),
        route(),
    ]
    host = config.virtual_host(
        "all",
        ["*"],
        *routes,
        retry_policy={"retry_on": "5xx", "num_retries": 2, **QUICK},
        include_request_attempt_count=True,
        include_attempt_count_in_response=True,
    )
    h2 = config.speaks("h2")
    dead = shared_rig.address()
    mostly_dead = [config.endpoint(dead, load_balancing_weight=9), backend.address]
    breakers = {"thresholds": [{"max_retries": 0}]}
    return serve(
        shared_rig,
        config.hcm(route_config={"virtual_hosts": [host]}),
        config.cluster(dead, name="refused"),
        config.cluster(dead, backend.address, name="half-dead", http=h2),
        config.cluster(*mostly_dead, name="lopsided", http=h2),
        config.cluster(backend.address, name="no-retries", http=h2, circuit_breakers=breakers),
        backend=backend,
    )


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


def attempts(site, path, *answers, method="POST", **fields):
    site.backend.forget()
    site.backend.handler = in_turn(*answers)
    site.fetch(Request(method, path, **fields))
    return len(site.backend.requests)


@pytest.mark.parametrize("on", CONDITIONS)
def test_condition(site, on):
    retried, final = CONDITIONS[on]

    for answer in retried:
        assert attempts(site, f"/on/{on}", answer) == 2, answer
    for answer in final:
        assert attempts(site, f"/on/{on}", answer) == 1, answer


def test_conditions_that_cover_a_failure_to_connect(site):
    def count(on):
        return site.get(f"/refused/{on}").headers["x-envoy-attempt-count"]

    covering = {"5xx", "gateway-error", "reset", "reset-before-request", "connect-failure"}
    expected = {on: "3" if on.split(",")[0] in covering else "1" for on in CONDITIONS}
    assert {on: count(on) for on in CONDITIONS} == expected


def test_rate_limited_answers_are_not_retried_as_5xx(site):
    assert attempts(site, "/on/5xx", Response(503, headers={"x-envoy-ratelimited": "true"})) == 1


@pytest.mark.parametrize(
    ("path", "count"), [("/on/5xx", 2), ("/three", 4), ("/zero", 1), ("/", 3), ("/own", 1)]
)
def test_last_answer_reaches_the_client(site, path, count):
    site.backend.handler = in_turn(*range(501, 510))
    response = site.get(path)

    assert (response.status, response.text) == (500 + count, "scripted")
    assert response.headers["x-envoy-attempt-count"] == str(count)


@pytest.mark.parametrize("protocol", ["h1", "h2"])
def test_each_attempt_is_the_same_request(site, protocol):
    site.backend.handler = in_turn(503, Fault.RESET)
    response = site.fetch(Request("POST", "/three", body=[b"x" * (50 * KIB)] * 3), protocol)
    seen = site.backend.requests

    assert (response.status, response.digest.size) == (200, 150 * KIB)
    assert [one.digest for one in seen] == [response.digest] * 3
    assert [one.headers["x-envoy-attempt-count"] for one in seen] == ["1", "2", "3"]
    assert len({one.headers["x-request-id"] for one in seen}) == 1


def test_trailers_are_sent_again(site):
    site.backend.handler = in_turn(503)
    response = site.fetch(Request("POST", body=b"hi", trailers={"x-sum": "1"}), "h2")

    assert (response.status, response.trailers["x-sum"]) == (200, "1")


def test_retriable_request_headers(site):
    assert attempts(site, "/get", 503, method="GET") == 2
    assert attempts(site, "/get", 503, method="POST") == 1


def test_body_beyond_the_buffer_limit_is_not_retried(site):
    assert attempts(site, "/small", 503, body=b"x" * KIB) == 2
    assert attempts(site, "/small", 503, body=b"x" * (64 * KIB)) == 1
    assert site.backend.last.digest.size == 64 * KIB
    site.proxy.wait_for_stats({"cluster.backend.retry_or_shadow_abandoned": 1})


@pytest.mark.differs
def test_large_body_survives_a_failure_to_connect(site):
    for _ in range(2):
        response = site.fetch(Request("POST", "/small-refused", body=b"x" * (256 * KIB)))
        assert (response.status, response.digest.size) == (200, 256 * KIB)


def test_back_off_is_applied_and_capped(site):
    start = time.monotonic()

    # Twelve waits of up to 40 ms each. Without the cap, the route would time out first.
    assert attempts(site, "/paced", *[503] * 12) == 13
    assert time.monotonic() - start > 0.03


def test_route_timeout_covers_the_back_off(site):
    site.backend.handler = in_turn(503)

    assert site.get("/stuck").status == 504


def test_rate_limited_back_off(site):
    start = time.monotonic()

    assert attempts(site, "/limited", Response(503, headers={"retry-after": "1"})) == 2
    assert time.monotonic() - start > 0.9
    site.proxy.wait_for_stats({"cluster.backend.upstream_rq_retry_backoff_ratelimited": 1})


@pytest.mark.parametrize("headers", [{"retry-after": "soon"}, {"x-reset": "1"}], ids=str)
def test_useless_reset_header_falls_back_on_the_usual_back_off(site, headers):
    assert attempts(site, "/limited", Response(503, headers=headers)) == 2


def test_previous_hosts_are_avoided(site):
    assert {site.get("/elsewhere").status for _ in range(20)} == {200}


def test_max_retries(site):
    assert attempts(site, "/breaker", 503) == 1
    site.proxy.wait_for_stats({"cluster.no-retries.upstream_rq_retry_overflow": 1})


def test_stats(site):
    growth = {
        "upstream_rq_total": 5,
        "upstream_rq_retry": 3,
        "upstream_rq_retry_success": 1,
        "upstream_rq_retry_limit_exceeded": 1,
        "upstream_rq_retry_backoff_exponential": 3,
        "retry.upstream_rq_503": 3,
        "upstream_rq_503": 1,
    }
    before = site.proxy.stats()

    assert (attempts(site, "/", 503), attempts(site, "/", 503, 503, 503)) == (2, 3)
    names = {f"cluster.backend.{name}": count for name, count in growth.items()}
    site.proxy.wait_for_stats({name: before.get(name, 0) + count for name, count in names.items()})
