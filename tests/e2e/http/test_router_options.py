"""The router's less common fields: where retries go, what copies carry, deprecated timeouts."""

import pytest

from support import config
from support.backend import Fault
from support.config import route
from support.message import Request, Response
from support.script import in_turn
from support.variants import serve
from support.wait import wait_until

EXPECTED = "x-envoy-expected-rq-timeout-ms"
GRPC = {"content-type": "application/grpc"}


def retrying(path, cluster, **policy):
    quick = {"retry_on": "5xx", "retry_back_off": {"base_interval": "0.001s"}}
    return route(path, cluster, retry_policy=quick | policy)


def omitting(path, name, message, **fields):
    full_name = f"envoy.retry_host_predicates.{name}"
    predicate = config.extension(full_name, f"retry.host.{name}.v3.{message}", **fields)
    return retrying(
        path, "labelled", retry_host_predicate=[predicate], host_selection_retry_max_attempts=50
    )


def labels(**fields):
    return {"filter_metadata": {"envoy.lb": fields}}


@pytest.fixture(scope="module")
def shadow(shared_rig):
    return shared_rig.backend()


@pytest.fixture(scope="module")
def shared_site(shared_rig, shadow):
    backend = shared_rig.backend()
    broken = shared_rig.backend(handler=lambda _: Response(503)).address
    next_priority = config.extension(
        "envoy.retry_priorities.previous_priorities",
        "retry.priority.previous_priorities.v3.PreviousPrioritiesConfig",
        update_frequency=1,
    )
    edited = {
        "cluster": "mirror",
        "host_rewrite_literal": "copy.test",
        "request_headers_mutations": [config.append("x-copy", "1"), {"remove": "x-secret"}],
    }
    routes = [
        omitting("/canary", "omit_canary_hosts", "OmitCanaryHostsPredicate"),
        omitting("/v", "omit_host_metadata", "OmitHostMetadataConfig", metadata_match=labels(v=2)),
        retrying("/priority", "tiered", retry_priority=next_priority),
        retrying("/try", "backend", per_try_timeout="0.2s", num_retries=20),
        route("/grpc", max_grpc_timeout="10s", grpc_timeout_offset="1s"),
        route("/duration", timeout="7s", max_stream_duration={"max_stream_duration": "60s"}),
        route("/missing", "missing", cluster_not_found_response_code="NOT_FOUND"),
        route("/mirror", request_mirror_policies=[edited]),
        route("/old", prefix_rewrite="/new", internal_redirect_action="HANDLE_INTERNAL_REDIRECT")
        | {"response_headers_to_add": [config.header("x-route", "old")]},
        route("/new"),
    ]
    host = config.virtual_host("all", ["*"], *routes, include_is_timeout_retry_header=True)
    canary = config.endpoint(broken, load_balancing_weight=9, metadata=labels(canary=True, v=2))
    tiered = config.cluster(broken, name="tiered")
    tiered["load_assignment"]["endpoints"].append(
        {"priority": 1, "lb_endpoints": [config.endpoint(backend.address)]}
    )
    return serve(
        shared_rig,
        config.hcm(route_config={"virtual_hosts": [host], "validate_clusters": False}),
        config.cluster(canary, backend.address, name="labelled"),
        config.cluster(shadow.address, name="mirror"),
        tiered,
        backend=backend,
    )


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


@pytest.mark.parametrize("path", ["/canary", "/v", "/priority"])
def test_retry_avoids_the_broken_endpoint(site, path):
    assert {site.get(path).status for _ in range(10)} == {200}


@pytest.mark.parametrize(("first", "told"), [(Fault.HANG, "true"), (503, "false")])
def test_retry_says_whether_it_follows_a_timeout(site, first, told):
    site.backend.handler = in_turn(first)

    assert site.get("/try").status == 200
    assert site.backend.requests[1].headers["x-envoy-is-timeout-retry"] == told


@pytest.mark.parametrize(
    ("timeout", "expected"), [("5S", 4000), ("1H", 10000), ("900m", 900), ("junk", 10000)]
)
def test_max_grpc_timeout(site, timeout, expected):
    seen = site.forwarded("/grpc", headers=GRPC | {"grpc-timeout": timeout}).headers

    assert (seen[EXPECTED], seen["grpc-timeout"]) == (str(expected), f"{expected}m")


def test_max_stream_duration_replaces_the_route_timeout(site):
    assert site.forwarded("/duration").headers.get(EXPECTED) is None


def test_cluster_not_found_response_code(site):
    assert site.get("/missing").status == 404


def test_changes_to_a_copy_leave_the_original_alone(site, shadow):
    site.fetch(Request("POST", "/mirror", headers={"x-secret": "1"}, body=b"hi"))
    (copy,) = wait_until(lambda: shadow.requests, "the copy")

    def traits(seen):
        return seen.authority, seen.headers.get("x-copy"), seen.headers.get("x-secret")

    assert traits(copy) == ("copy.test", "1", None)
    assert traits(site.backend.last) == ("proxy.test", None, "1")


@pytest.mark.parametrize(("target", "status"), [("/new", 200), ("/unrouted", 302)])
def test_deprecated_internal_redirect_action(site, target, status):
    site.backend.handler = in_turn(Response(302, headers={"location": f"http://a{target}"}))
    response = site.get("/old")

    assert response.status == status
    assert response.headers.get("x-route") == ("old" if status == 302 else None)
