"""Choosing a cluster, and rewriting the path and host."""

from collections import Counter

import pytest

from support import config
from support.config import header, route
from support.message import Request, Response
from support.variants import serve


def action(prefix, **fields):
    return {"match": {"prefix": prefix}, "route": fields}


def weighted(prefix, *clusters, **fields):
    return action(prefix, weighted_clusters={"clusters": list(clusters), **fields})


def share(name, weight, **fields):
    return {"name": name, "weight": weight, **fields}


def substitute(pattern, substitution):
    return {"pattern": {"regex": pattern}, "substitution": substitution}


def templated(pattern, rewrite):
    matcher = config.extension(
        "envoy.path.match.uri_template.uri_template_matcher",
        "path.match.uri_template.v3.UriTemplateMatchConfig",
        path_template=pattern,
    )
    rewriter = config.extension(
        "envoy.path.rewrite.uri_template.uri_template_rewriter",
        "path.rewrite.uri_template.v3.UriTemplateRewriteConfig",
        path_template_rewrite=rewrite,
    )
    return route({"path_match_policy": matcher}, path_rewrite_policy=rewriter)


@pytest.fixture(scope="module")
def shared_site(shared_rig):
    def named(name):
        backend = shared_rig.backend(handler=lambda _: Response(body=name.encode()))
        return config.cluster(backend.address, name=name)

    backend = shared_rig.backend()
    host = {"endpoint": {"address": config.address(backend.address), "hostname": "endpoint.test"}}
    routes = [
        weighted("/split", share("a", 1), share("c", 0), share("b", 4)),
        weighted("/pinned", share("a", 2), share("b", 3), header_name="x-dice"),
        weighted("/w-header", {"cluster_header": "x-cluster", "weight": 1}),
        weighted("/w-host", share("backend", 1, host_rewrite_literal="share.test")),
        action("/header", cluster_header="x-cluster"),
        route("/missing", "missing"),
        route("/gone", "missing", cluster_not_found_response_code="NOT_FOUND"),
        route("/broken", "missing", cluster_not_found_response_code="INTERNAL_SERVER_ERROR"),
        route("/swap", regex_rewrite=substitute("^/swap/([^/]+)/(.*)$", "/\\2/\\1")),
        route("/every", regex_rewrite=substitute("o", "0")),
        route({"path_separated_prefix": "/sep"}, prefix_rewrite="/new"),
        route({"safe_regex": {"regex": "/re[0-9]/.*"}}, prefix_rewrite="/new"),
        route({"prefix": "/case", "case_sensitive": False}, prefix_rewrite="/new"),
        route("/format", path_rewrite="/by/%REQ(x-name)%"),
        templated("/users/{id}/*/{rest=**}", "/{rest}/of/{id}"),
        route("/h/literal", host_rewrite_literal="new.test"),
        route("/h/forwarded", host_rewrite_literal="new.test", append_x_forwarded_host=True),
        route("/h/header", host_rewrite_header="x-name"),
        route("/h/path", host_rewrite_path_regex=substitute("^/h/path/([^/]+).*$", "\\1")),
        route("/h/format", host_rewrite="%REQ(x-name)%.test"),
        route("/h/auto", "hostnames", auto_host_rewrite=True),
        route("/h/nameless", auto_host_rewrite=True),
        route("/h/added", host_rewrite_header="x-added")
        | {"request_headers_to_add": [header("x-added", "added.test")]},
    ]
    table = {"virtual_hosts": [config.virtual_host("all", ["*"], *routes)]}
    manager = config.hcm(route_config=table | {"validate_clusters": False})
    clusters = [*map(named, "abc"), config.cluster(host, name="hostnames")]
    return serve(shared_rig, manager, *clusters, backend=backend)


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


def test_weights_split_the_traffic(site):
    client = site.connect()
    counts = Counter(client.fetch(Request(path="/split")).text for _ in range(300))

    assert counts.keys() == {"a", "b"}
    assert 20 < counts["a"] < 110


def test_header_can_stand_in_for_chance(site):
    answers = [site.get("/pinned", headers={"x-dice": str(dice)}).text for dice in range(10)]

    assert "".join(answers) == "aabbbaabbb"
    assert site.get("/pinned", headers={"x-dice": "junk"}).text in {"a", "b"}


@pytest.mark.parametrize("path", ["/header", "/w-header"])
def test_cluster_from_a_header(site, path):
    assert site.get(path, headers={"x-cluster": "b"}).text == "b"
    assert site.get(path, headers=[("x-cluster", "c"), ("x-cluster", "a")]).text == "c"


@pytest.mark.parametrize("headers", [{}, {"x-cluster": "missing"}], ids=["absent", "unknown"])
def test_header_that_names_no_cluster(site, headers):
    assert site.get("/header", headers=headers).status == 503


@pytest.mark.parametrize(("path", "status"), [("/missing", 503), ("/gone", 404), ("/broken", 500)])
def test_cluster_not_found(site, path, status):
    assert site.get(path).status == status


@pytest.mark.parametrize(
    ("path", "rewritten"),
    [
        ("/swap/a/b/c?q=/x", "/b/c/a?q=/x"),
        ("/every/foo?o", "/every/f00?o"),
        ("/sep/a?q", "/new/a?q"),
        ("/re1/a?q", "/new?q"),
        ("/CASE/a", "/new/a"),
        ("/format?q", "/by/name?q"),
        ("/users/7/x/a/b?q", "/a/b/of/7?q"),
    ],
)
def test_path_rewrite(site, path, rewritten):
    seen = site.forwarded(path, headers={"x-name": "name"})

    assert (seen.path, seen.headers["x-envoy-original-path"]) == (rewritten, path)


def test_regex_that_does_not_match_leaves_the_path(site):
    assert site.forwarded("/swap?q").path == "/swap?q"


@pytest.mark.parametrize(
    ("path", "host"),
    [
        ("/w-host", "share.test"),
        ("/h/header", "name"),
        ("/h/path/from.path/x?q", "from.path"),
        ("/h/format", "name.test"),
        ("/h/auto", "endpoint.test"),
        ("/h/nameless", "proxy.test"),
        ("/h/added", "added.test"),
    ],
)
def test_host_rewrite(site, path, host):
    assert site.forwarded(path, headers={"x-name": "name"}).authority == host


@pytest.mark.parametrize("headers", [{}, {"x-name": ""}], ids=["absent", "empty"])
def test_host_stays_without_its_header(site, headers):
    assert site.forwarded("/h/header", headers=headers).authority == "proxy.test"


def test_original_host_is_passed_on(site):
    headers = site.forwarded("/h/literal").headers

    assert headers["x-envoy-original-host"] == "proxy.test"
    assert "x-forwarded-host" not in headers


@pytest.mark.parametrize(
    ("sent", "seen"),
    [(None, "proxy.test"), ("far.test", "far.test,proxy.test"), ("proxy.test", "proxy.test")],
)
def test_x_forwarded_host(site, sent, seen):
    headers = {"x-forwarded-host": sent} if sent else {}

    assert site.forwarded("/h/forwarded", headers=headers).headers["x-forwarded-host"] == seen
