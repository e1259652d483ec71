"""Virtual hosts, route matching and rewriting."""

import pytest

from support import config
from support.config import direct
from support.message import Request

DOMAINS = ["*", "*.example.test", "*.b.example.test", "www.*", "www.example.test", "ported:8080"]


@pytest.fixture(scope="module")
def hosts(shared_rig):
    hosts = [config.virtual_host(f"v{i}", [name], direct(name)) for i, name in enumerate(DOMAINS)]
    return shared_rig.serve(config.hcm(route_config={"virtual_hosts": hosts}))


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("www.example.test", "www.example.test"),
        ("WWW.Example.TEST", "www.example.test"),
        ("a.example.test", "*.example.test"),
        ("a.b.example.test", "*.b.example.test"),
        ("www.a.example.test", "*.example.test"),
        ("www.other.test", "www.*"),
        (".example.test", "*"),
        ("example.test", "*"),
        ("ported:8080", "ported:8080"),
        ("ported", "*"),
        ("a.example.test:8080", "*"),
    ],
)
def test_virtual_host(hosts, host, domain):
    assert hosts.get(authority=host).text == domain


def test_unknown_host_is_not_found(rig):
    only = config.virtual_host("only", ["only.test"], direct("only"))
    site = rig.serve(config.hcm(route_config={"virtual_hosts": [only]}))

    assert site.get(authority="other.test").status == 404


def with_header(prefix, **matcher):
    return direct("hit", {"prefix": prefix, "headers": [{"name": "x-key", **matcher}]})


def with_parameter(prefix, **matcher):
    return direct("hit", {"prefix": prefix, "query_parameters": [{"name": "key", **matcher}]})


@pytest.fixture(scope="module")
def site(shared_rig):
    post = {"name": ":method", "string_match": {"exact": "POST"}}
    manager = config.hcm(
        direct("hit", "/prefix"),
        direct("shadowed", "/prefix/longer"),
        direct("hit", {"path": "/exact"}),
        direct("hit", {"path_separated_prefix": "/api"}),
        direct("hit", {"safe_regex": {"regex": "/items/[0-9]+"}}),
        direct("hit", {"prefix": "/AnyCase", "case_sensitive": False}),
        direct("hit", {"prefix": "/post", "headers": [post]}),
        with_header("/h/exact", string_match={"exact": "a,b"}),
        with_header("/h/prefix", string_match={"prefix": "ab", "ignore_case": True}),
        with_header("/h/suffix", string_match={"suffix": "yz"}),
        with_header("/h/contains", string_match={"contains": "mm"}),
        with_header("/h/regex", string_match={"safe_regex": {"regex": "v[0-9]"}}),
        with_header("/h/range", range_match={"start": -1, "end": 10}),
        with_header("/h/present", present_match=True),
        with_header("/h/absent", present_match=False),
        with_header("/h/not", string_match={"exact": "a"}, invert_match=True),
        with_parameter("/q/exact", string_match={"exact": "a"}),
        with_parameter("/q/present", present_match=True),
        direct("", "/empty", status=410),
        config.route("/old/", prefix_rewrite="/new/"),
        config.route({"path": "/whole"}, prefix_rewrite="/other"),
        config.route("/host", host_rewrite_literal="inner.test"),
        direct("miss"),
    )
    return shared_rig.site(manager)


@pytest.mark.parametrize(
    ("hits", "misses"),
    [
        (["/prefix", "/prefixed", "/prefix/longer"], ["/prefi", "/Prefix"]),
        (["/exact", "/exact?q=1"], ["/exact/", "/exactly"]),
        (["/api", "/api/", "/api/v1", "/api?q"], ["/apiary"]),
        (["/items/12", "/items/1?q=a"], ["/items/", "/items/1a", "/x/items/1"]),
        (["/anycase", "/ANYCASE/x"], ["/any"]),
        (["/q/exact?key=a", "/q/exact?x=1&key=a&key=b"], ["/q/exact", "/q/exact?key=b&key=a"]),
        (["/q/present?key", "/q/present?key=1"], ["/q/present", "/q/present?keys=1"]),
    ],
    ids=["prefix", "path", "separated", "regex", "case", "parameter", "parameter-present"],
)
def test_path_matching(site, hits, misses):
    expected = dict.fromkeys(hits, "hit") | dict.fromkeys(misses, "miss")

    assert {path: site.get(path).text for path in expected} == expected


@pytest.mark.parametrize(
    ("kind", "hits", "misses"),
    [
        ("exact", ["a,b"], ["a", "A,B", None]),
        ("prefix", ["abc", "ABC"], ["cab"]),
        ("suffix", ["xyz"], ["yzx"]),
        ("contains", ["ammo"], ["mom"]),
        ("regex", ["v1"], ["v12"]),
        ("range", ["-1", "9"], ["10", "1x", ""]),
        ("present", ["", "1"], [None]),
        ("absent", [None], [""]),
        ("not", ["b"], ["a", None]),
    ],
)
def test_header_matching(site, kind, hits, misses):
    def answer(value):
        return site.get(f"/h/{kind}", headers={} if value is None else {"x-key": value}).text

    expected = dict.fromkeys(hits, "hit") | dict.fromkeys(misses, "miss")
    assert {value: answer(value) for value in expected} == expected


def test_repeated_headers_match_one_by_one(site):
    def answer(kind, *values):
        return site.get(f"/h/{kind}", headers=[("x-key", value) for value in values]).text

    assert answer("regex", "other", "v1") == "hit"
    assert answer("exact", "a", "b") == "miss"
    assert answer("not", "a", "b") == "miss"


@pytest.mark.parametrize("protocol", ["h1", "h2"])
def test_method_matching(site, protocol):
    assert site.fetch(Request("POST", "/post"), protocol).text == "hit"
    assert site.fetch(Request("GET", "/post"), protocol).text == "miss"


def test_direct_response(site):
    response = site.get("/exact")
    assert response.headers["content-type"] == "text/plain"
    assert response.headers["content-length"] == "3"

    empty = site.get("/empty")
    assert (empty.status, empty.headers["content-length"]) == (410, "0")
    assert "content-type" not in empty.headers


@pytest.mark.parametrize(
    ("path", "rewritten"), [("/old/a?b=/old/", "/new/a?b=/old/"), ("/whole?q", "/other?q")]
)
def test_prefix_rewrite(site, path, rewritten):
    seen = site.forwarded(path)

    assert (seen.path, seen.headers["x-envoy-original-path"]) == (rewritten, path)


def test_host_rewrite(site):
    assert site.forwarded("/host").authority == "inner.test"


def guarded(**fields):
    return config.hcm(direct("guarded", "/admin", status=403), config.route(), **fields)


@pytest.mark.parametrize(
    "fields",
    [{"normalize_path": True}, pytest.param({}, marks=pytest.mark.differs)],
    ids=["set", "default"],
)
def test_paths_are_normalized(rig, fields):
    site = rig.site(guarded(**fields))

    for path in ["/public/../admin", "/./admin", "/../admin", "/a/%2e%2E/admin", "/a\\..\\admin"]:
        assert site.get(path).status == 403, path
    assert site.forwarded("/a/./b/../c//d%2Fe?x=/../y").path == "/a/c//d%2Fe?x=/../y"


def test_normalization_can_be_turned_off(rig):
    site = rig.site(guarded(normalize_path=False))

    assert site.forwarded("/public/../admin").path == "/public/../admin"


def test_merge_slashes(rig):
    site = rig.site(guarded(merge_slashes=True))

    assert site.get("//admin").status == 403
    assert site.forwarded("/a///b//?c=//").path == "/a/b/?c=//"
