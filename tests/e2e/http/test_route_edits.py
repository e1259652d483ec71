"""What a route's header edits and path rewrites make of requests, responses and local replies."""

import pytest

from support import config
from support.access_log import AccessLog, text_format
from support.message import Response
from support.variants import INTERNAL, serve

ONE_LINE_ANYWHERE = ["cache-control", "content-encoding", "content-type", "via", "x-request-id"]
ONE_LINE_IN_REQUESTS = [
    *ONE_LINE_ANYWHERE,
    *["accept", "accept-encoding", "authorization", "grpc-timeout", "origin", "referer"],
    *["user-agent", "x-client-trace-id"],
    *[f"x-forwarded-{name}" for name in ["client-cert", "for", "host", "port", "proto"]],
]
ONE_LINE_IN_RESPONSES = [
    *ONE_LINE_ANYWHERE,
    *["date", "etag", "location", "server", "vary"],
    *[f"access-control-allow-{name}" for name in ["credentials", "headers", "methods", "origin"]],
    *["access-control-expose-headers", "access-control-max-age"],
]
TYPE_ACTIONS = ["APPEND_IF_EXISTS_OR_ADD", "ADD_IF_ABSENT", "OVERWRITE_IF_EXISTS_OR_ADD"]


def appends(names):
    return [config.header(name, value) for name in [*names, "x-other"] for value in "ab"]


@pytest.fixture(scope="module")
def shared_site(shared_rig):
    rewrite = {"pattern": {"regex": "^/api(.*)$"}, "substitution": r"\1"}
    routes = [
        *[
            config.direct("{}", f"/{action}")
            | {"response_headers_to_add": [config.header("content-type", "text/html", action)]}
            for action in TYPE_ACTIONS
        ],
        config.route("/api", regex_rewrite=rewrite),
        config.route("/append")
        | {
            "request_headers_to_add": appends(ONE_LINE_IN_REQUESTS),
            "response_headers_to_add": appends(ONE_LINE_IN_RESPONSES),
        },
        config.route("/empty", "empty"),
        config.route() | {"request_headers_to_add": [config.header("x-to", "%UPSTREAM_CLUSTER%")]},
    ]
    manager = config.hcm(*routes, server_header_transformation="PASS_THROUGH", **INTERNAL)
    return serve(shared_rig, manager, config.cluster(name="empty"))


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


def lines_not_joined(headers, names):
    lines = {name: headers.get_all(name) for name in [*names, "x-other"]}
    return {name: found for name, found in lines.items() if not found[-1].endswith("a,b")}


@pytest.mark.parametrize("action", TYPE_ACTIONS)
def test_route_sets_the_type_of_a_direct_response(site, action):
    assert site.get(f"/{action}").headers.get_all("content-type") == ["text/html"]


@pytest.mark.parametrize(("sent", "seen"), [("/api", "/api"), ("/api/a?b", "/a?b")])
def test_rewrite_to_nothing_keeps_the_path(site, sent, seen):
    assert site.forwarded(sent).path == seen


@pytest.mark.differs
@pytest.mark.parametrize(("sent", "seen"), [("/apix", "/x"), ("/api?b", "/?b")])
def test_rewritten_path_gets_a_leading_slash(site, sent, seen):
    assert site.forwarded(sent).path == seen


def test_appending_to_single_line_request_headers(site):
    seen = site.forwarded("/append", headers={"user-agent": "mine"}).headers

    assert lines_not_joined(seen, ONE_LINE_IN_REQUESTS) == {"x-other": ["a", "b"]}
    assert seen.get_all("user-agent") == ["mine,a,b"]
    assert seen.get_all("x-forwarded-proto") == ["http,a,b"]


def test_appending_to_single_line_response_headers(site):
    site.backend.handler = lambda _: Response(200, headers={"content-type": "text/html"})

    headers = site.get("/append").headers

    assert lines_not_joined(headers, ONE_LINE_IN_RESPONSES) == {"x-other": ["a", "b"]}
    assert headers.get_all("content-type") == ["text/html,a,b"]


def test_request_header_names_the_cluster(site):
    assert site.forwarded().headers["x-to"] == "backend"


def test_alt_stat_name_stops_at_the_proxy(site):
    seen = site.forwarded(headers={"x-envoy-upstream-alt-stat-name": "other"}).headers

    assert seen["x-envoy-internal"] == "true"
    assert "x-envoy-upstream-alt-stat-name" not in seen


def test_no_healthy_upstream_counts_in_the_cluster(site):
    assert site.get("/empty").text == "no healthy upstream"

    names = ["upstream_rq_503", "upstream_rq_5xx", "upstream_rq_completed"]
    site.proxy.wait_for_stats({f"cluster.empty.{name}": 1 for name in names})


def test_log_has_header_sizes_and_the_path_without_its_query(rig):
    message = "formatter.req_without_query.v3.ReqWithoutQuery"
    formatter = config.extension("envoy.formatter.req_without_query", message)
    line = "%REQ_WITHOUT_QUERY(x-none?:path)% %REQUEST_HEADERS_BYTES% %RESPONSE_HEADERS_BYTES%"
    log = AccessLog(rig, text_format(line, formatters=[formatter]))
    site = serve(rig, config.hcm(config.direct("hello"), access_log=[log.config]))

    response = site.get("/a?b")
    site.get("/c?d", headers={"x-more": "1234"})

    (path, plain, sent), (_, longer, _) = log.line("/a").split(), log.line("/c").split()
    assert path == "/a"
    assert int(longer) - int(plain) == len("x-more1234")
    fields = dict(iter(response.headers)) | {":status": "200"}
    assert int(sent) == sum(len(name + value) for name, value in fields.items())
