"""Route matching beyond paths, headers and parameters, and its order in large tables."""

import json
import random
import re

import pytest

from support import config
from support.config import direct
from support.message import Request
from support.site import Site
from support.variants import Variants


def template(pattern):
    message = "path.match.uri_template.v3.UriTemplateMatchConfig"
    name = "envoy.path.match.uri_template.uri_template_matcher"
    return {"path_match_policy": config.extension(name, message, path_template=pattern)}


def regex(pattern):
    return {"safe_regex": {"regex": pattern}}


def cookie(name, value, **fields):
    return {"name": name, "string_match": {"exact": value}, **fields}


def fraction(prefix, numerator, denominator="HUNDRED"):
    default = {"numerator": numerator, "denominator": denominator}
    return direct("hit", {"prefix": prefix, "runtime_fraction": {"default_value": default}})


# Each of these matches /a/b/c.
OVERLAPPING = {
    "short": {"prefix": "/a"},
    "long": {"prefix": "/a/b/"},
    "exact": {"path": "/a/b/c"},
    "separated": {"path_separated_prefix": "/a/b"},
    "regex": regex("/a/.*"),
    "template": template("/a/*/c"),
    "any-case": {"path": "/A/B/C", "case_sensitive": False},
    "root": {"prefix": "/"},
}
ORDERS = [random.Random(seed).sample(sorted(OVERLAPPING), len(OVERLAPPING)) for seed in range(4)]


def overlapping_host(number, order):
    def skippable(kind):
        skip = {"name": f"x-skip-{kind}", "present_match": False}
        return direct(kind, OVERLAPPING[kind] | {"headers": [skip]})

    return config.virtual_host(f"v{number}", [f"order{number}"], *map(skippable, order))


@pytest.fixture(scope="module")
def sites(shared_rig):
    missing = {"name": "x-key", "string_match": {"exact": ""}}
    kinds = config.hcm(
        direct("hit", template("/one/*/end")),
        direct("hit", template("/rest/**")),
        direct("hit", template("/named/{id}/{file=**}")),
        direct("hit", template("/video/{path=hd/*}/*.m3u8")),
        direct("hit", {"prefix": "/cookie", "cookies": [cookie("a", "1"), cookie("b", "2")]}),
        direct("hit", {"prefix": "/no-cookie", "cookies": [cookie("a", "1", invert_match=True)]}),
        direct("", {"prefix": "/grpc", "grpc": {}}, status=403),
        direct("hit", {"prefix": "/query?a=1"}),
        direct("hit", {"path_separated_prefix": "/Sep", "case_sensitive": False}),
        direct(
            "hit",
            {"prefix": "/empty", "headers": [missing | {"treat_missing_header_as_empty": True}]},
        ),
        fraction("/never", 0),
        fraction("/always", 10_000, "TEN_THOUSAND"),
        fraction("/half", 500_000, "MILLION"),
        direct("miss"),
    )
    named = [config.virtual_host("a", ["a.test"], direct("hit", {"path": "/x"}))]
    table = {"virtual_hosts": [*named, config.virtual_host("rest", ["*"], direct("miss"))]}
    ordered = [overlapping_host(number, order) for number, order in enumerate(ORDERS)]
    managers = {
        "kinds": kinds,
        "order": config.hcm(route_config={"virtual_hosts": ordered}),
        "port": config.hcm(route_config=table | {"ignore_port_in_host_matching": True}),
        "matrix": config.hcm(
            route_config=table | {"ignore_path_parameters_in_path_matching": True}
        ),
    }
    return Variants(shared_rig, managers)


@pytest.mark.parametrize(
    ("hits", "misses"),
    [
        (["/one/a/end", "/one/a.b/end?q=1"], ["/one//end", "/one/a/b/end", "/one/a/end/"]),
        (["/rest/", "/rest/a", "/rest/a/b/c"], ["/rest", "/rests/a"]),
        (["/named/1/a", "/named/1/a/b"], ["/named/1", "/Named/1/a"]),
        (["/video/hd/a/b.m3u8"], ["/video/sd/a/b.m3u8", "/video/hd/a/b.mp4", "/video/hd/b.m3u8"]),
        ([], ["/query", "/query?a=1"]),
        (["/sep", "/SEP/a"], ["/sepa"]),
        (["/always"], ["/never"]),
    ],
    ids=["segment", "rest", "variables", "suffix", "no-query", "separated", "fraction"],
)
def test_path_matching(sites, hits, misses):
    expected = dict.fromkeys(hits, "hit") | dict.fromkeys(misses, "miss")

    assert {path: sites["kinds"].get(path).text for path in expected} == expected


@pytest.mark.parametrize(
    ("path", "cookies", "answer"),
    [
        ("/cookie", ["a=1; b=2"], "hit"),
        ("/cookie", ["b=2", "x=0;a=1"], "hit"),
        ("/cookie", ['a="1"; b=2'], "hit"),
        ("/cookie", ["a=1"], "miss"),
        ("/cookie", ["A=1; b=2"], "miss"),
        ("/cookie", ["a=0; a=1; b=2"], "miss"),
        ("/no-cookie", ["a=1"], "miss"),
        ("/no-cookie", ["a=2"], "hit"),
        ("/no-cookie", [], "hit"),
    ],
)
def test_cookies(sites, path, cookies, answer):
    assert sites["kinds"].get(path, headers=[("cookie", text) for text in cookies]).text == answer


@pytest.mark.parametrize(
    ("content_type", "is_grpc"),
    [
        ("application/grpc", True),
        ("application/grpc+proto", True),
        ("application/grpc-web", False),
        ("application/json", False),
    ],
)
def test_grpc(sites, content_type, is_grpc):
    request = Request("POST", "/grpc", headers={"content-type": content_type})

    assert (sites["kinds"].fetch(request, "h2").text != "miss") == is_grpc


def test_missing_header_as_empty(sites):
    assert sites["kinds"].get("/empty").text == "hit"
    assert sites["kinds"].get("/empty", headers={"x-key": "a"}).text == "miss"


def test_runtime_fraction_splits_requests(sites):
    client = sites["kinds"].connect()
    answers = [client.fetch(Request(path="/half")).text for _ in range(200)]

    assert 50 < answers.count("hit") < 150


@pytest.mark.parametrize("number", range(len(ORDERS)))
def test_first_match_wins_whatever_its_kind(sites, number):
    skipped = {}
    for kind in ORDERS[number]:
        assert (
            sites["order"].get("/a/b/c", authority=f"order{number}", headers=skipped).text == kind
        )
        skipped[f"x-skip-{kind}"] = "1"

    assert sites["order"].get("/a/b/c", authority=f"order{number}", headers=skipped).status == 404


def test_port_can_be_ignored(sites):
    assert sites["port"].get("/x", authority="a.test:8080").text == "hit"


def test_path_parameters_can_be_ignored(sites):
    assert sites["matrix"].get("/x;v=1", authority="a.test").text == "hit"
    assert sites["port"].get("/x;v=1", authority="a.test").status == 404


def test_ten_thousand_routes_answer_as_a_linear_scan_would(rig):
    chance = random.Random(1)

    def some_path():
        return f"/s{chance.randrange(3000)}" + chance.choice(["/a", "/a/b", "/ab", "/b"])

    def some_rule():
        path = some_path()
        rules = [
            ({"prefix": path}, path + ".*"),
            ({"path": path}, path),
            ({"path_separated_prefix": path}, path + "(/.*)?"),
            (regex(path + "/?[a-c]"), path + "/?[a-c]"),
            (template(path + "/*"), path + "/[^/]+"),
        ]
        return chance.choices(rules, [30, 45, 20, 3, 2])[0]

    rules = [some_rule() for _ in range(10_000)]
    routes = [direct(str(number), match) for number, (match, _) in enumerate(rules)]
    address, admin, file = rig.address(), rig.address(), rig.path("envoy.json")
    listener = config.listener(address, config.chain(config.hcm(*routes)))
    file.write_text(json.dumps(config.bootstrap(admin, [listener], [])))
    site = Site(rig.launch(admin, ["-c", file]), address)

    for path in [some_path() + chance.choice(["", "c", "/c"]) for _ in range(200)]:
        service = path[: path.index("/", 1) + 1]
        matching = (
            str(number)
            for number, (_, pattern) in enumerate(rules)
            if pattern.startswith(service) and re.fullmatch(pattern, path)
        )
        assert site.get(path).text == next(matching, ""), path
