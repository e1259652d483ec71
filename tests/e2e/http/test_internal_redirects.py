"""Redirects that the proxy follows itself."""

import pytest

from support import config
from support.config import route
from support.message import KIB, Request, Response
from support.script import in_turn
from support.variants import serve


def following(prefix, **policy):
    return route(prefix, internal_redirect_policy=policy) | {"name": prefix}


def predicate(name, message, **fields):
    full_name = f"envoy.internal_redirect_predicates.{name}"
    return [config.extension(full_name, f"internal_redirect.{name}.v3.{message}", **fields)]


def to(location, status=302, **headers):
    return Response(status, headers={"location": location, **headers}, body=b"moved")


@pytest.fixture(scope="module")
def shared_site(shared_rig):
    unvisited = predicate("previous_routes", "PreviousRoutesConfig")
    listed = predicate("allow_listed_routes", "AllowListedRoutesConfig", allowed_route_names=["ok"])
    safe = predicate("safe_cross_scheme", "SafeCrossSchemeConfig")
    manager = config.hcm(
        following("/default"),
        following("/three", max_internal_redirects=3),
        following("/codes", redirect_response_codes=[301, 303, 307]),
        following("/cross", allow_cross_scheme_redirect=True),
        following("/safe", allow_cross_scheme_redirect=True, predicates=safe),
        following("/copy", response_headers_to_copy=["token", "absent"]),
        following("/unvisited", max_internal_redirects=9, predicates=unvisited),
        following("/listed", predicates=listed),
        following("/small") | {"request_body_buffer_limit": KIB},
        config.direct("direct", "/direct"),
        route("/end") | {"name": "ok"},
    )
    return serve(shared_rig, manager)


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


@pytest.mark.parametrize("protocol", ["h1", "h2"])
def test_redirect_is_followed(site, protocol):
    site.backend.handler = in_turn(to("http://other.test/end?q#fragment"))
    client = site.connect(protocol)
    response = client.fetch(Request("POST", "/default?a", headers={"x-key": "1"}, body=b"hi"))
    first, second = site.backend.requests

    assert (response.status, response.text) == (200, "hi")
    assert (second.method, second.authority, second.path) == ("POST", "other.test", "/end?q")
    assert second.headers["x-envoy-original-url"] == "http://proxy.test/default?a"
    assert second.headers["x-key"] == "1"
    assert second.headers["x-request-id"] == first.headers["x-request-id"]
    assert client.fetch(Request(path="/direct")).text == "direct"


@pytest.mark.parametrize(
    ("path", "answer", "followed"),
    [
        ("/end", to("http://a/end"), False),
        ("/default", to("http://a/direct"), True),
        ("/default", to("http://a/end", 301), False),
        ("/default", to("/end"), False),
        ("/default", Response(302), False),
        ("/default", to("http://a/unrouted"), False),
        ("/default", to("https://a/end"), False),
        ("/cross", to("https://a/end"), True),
        ("/safe", to("https://a/end"), False),
        ("/codes", to("http://a/end", 301), True),
        ("/codes", to("http://a/end", 302), False),
        ("/listed", to("http://a/end"), True),
        ("/listed", to("http://a/default"), False),
    ],
)
def test_redirects_not_followed_reach_the_client(site, path, answer, followed):
    site.backend.handler = in_turn(answer)
    response = site.get(path)

    assert response.status == (200 if followed else answer.status)
    assert followed or response.body == answer.body


@pytest.mark.parametrize(("path", "requests"), [("/default", 2), ("/three", 4), ("/unvisited", 2)])
def test_loops_end(site, path, requests):
    site.backend.handler = lambda _: to(f"http://a{path}")

    assert site.get(path).status == 302
    assert len(site.backend.requests) == requests


@pytest.mark.parametrize(("status", "method", "body"), [(303, "GET", b""), (307, "POST", b"hi")])
def test_only_see_other_changes_the_method(site, status, method, body):
    site.backend.handler = in_turn(to("http://a/end", status))

    assert site.fetch(Request("POST", "/codes", body=b"hi")).status == 200
    assert (site.backend.last.method, site.backend.last.body) == (method, body)


def test_response_headers_to_copy(site):
    site.backend.handler = in_turn(to("http://a/end", token="new", other="1"))
    headers = site.forwarded("/copy", headers={"token": "old", "absent": "old"}).headers

    assert (headers["token"], headers.get("absent"), headers.get("other")) == ("new", None, None)


def test_body_beyond_the_buffer_limit_is_not_sent_again(site):
    site.backend.handler = in_turn(to("http://a/end"))

    assert site.fetch(Request("POST", "/small", body=b"x" * (64 * KIB))).status == 302


def test_stats(site):
    names = [
        "cluster.backend.upstream_internal_redirect_succeeded_total",
        "cluster.backend.upstream_internal_redirect_failed_total",
        "http.ingress.passthrough_internal_redirect_too_many_redirects",
    ]
    before = site.proxy.stats()
    site.backend.handler = lambda _: to("http://a/default")

    assert site.get("/default").status == 302
    site.proxy.wait_for_stats({name: before.get(name, 0) + 1 for name in names})
