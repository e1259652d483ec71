"""ring_hash, maglev and hash policies pick what a real Envoy picks."""

import re

import pytest

from support import config, fleet
from support.config import cluster
from support.fleet import grouped, host, locality, policy
from support.message import Request
from support.program import Program
from support.rig import Rig

BALANCERS = ["ring_hash", "maglev"]
DOWN = "UNHEALTHY"
REWRITE = {"pattern": {"regex": "^(.*)-.*$"}, "substitution": r"\1"}
HASH_POLICY = [
    {"header": {"header_name": "x-final"}, "terminal": True},
    {"header": {"header_name": "x-key"}},
    {"header": {"header_name": "x-rewritten", "regex_rewrite": REWRITE}},
    {"cookie": {"name": "session"}},
    {"query_parameter": {"name": "user"}},
]


def named(member):
    endpoint = host(member)
    endpoint["endpoint"]["hostname"] = f"host-{member.number}.test"
    return endpoint


def zones(m, down, name):
    hosts = [host(each, each.number + 1, DOWN if each.number in down else "HEALTHY") for each in m]
    return grouped(
        locality(*hosts[:2], zone="z", weight=3),
        locality(*hosts[2:5], zone="b", weight=7),
        locality(hosts[5], zone="m", weight=1),
        load_balancing_policy=policy(name, locality_weighted_lb_config={}),
    )


def clusters_for(m, name):
    legacy = {"lb_policy": name.upper()}
    small = {"table_size": 251} if name == "maglev" else {"hash_function": "MURMUR_HASH_2"}
    tight = (
        {"table_size": 5} if name == "maglev" else {"minimum_ring_size": 3, "maximum_ring_size": 9}
    )
    by_name = {"consistent_hashing_lb_config": {"use_hostname_for_hashing": True}}
    bounded = {"consistent_hashing_lb_config": {"hash_balance_factor": 120}}
    return {
        "plain": cluster(*map(host, m), **legacy),
        "weights": cluster(*[host(each, 1 + 7 * each.number % 11) for each in m], **legacy),
        "tuned": cluster(*map(host, m), **legacy, **{f"{name}_lb_config": small}),
        "tight": cluster(*map(host, m), load_balancing_policy=policy(name, **tight)),
        "keys": cluster(*[host(each, hash_key=f"k{each.number}") for each in m], **legacy),
        "hostnames": cluster(*map(named, m), load_balancing_policy=policy(name, **by_name)),
        "degraded": cluster(*map(host, m[:3]), *[host(x, 1, "DEGRADED") for x in m[3:]], **legacy),
        "priorities": grouped(
            locality(host(m[0]), host(m[1]), host(m[2], 1, DOWN), host(m[3], 1, DOWN)),
            locality(host(m[4]), host(m[5]), priority=1),
            **legacy,
        ),
        "localities": zones(m, [], name),
        "locality_down": zones(m, [0, 5], name),
        "localities_in_panic": zones(m, [0, 1, 2, 3], name),
        "bounded": cluster(*map(host, m), load_balancing_policy=policy(name, **bounded)),
    }


CASES = [
    "plain",
    "weights",
    "tuned",
    "tight",
    "keys",
    "hostnames",
    "degraded",
    "priorities",
    "localities",
    "locality_down",
    "localities_in_panic",
]


@pytest.fixture(scope="module")
def m(shared_rig):
    return fleet.members(shared_rig, 6)


@pytest.fixture(scope="module")
def sites(shared_rig, m):
    """The proxy under test and an Envoy, with one config."""
    clusters = {
        f"{name}_{case}": each for name in BALANCERS for case, each in clusters_for(m, name).items()
    }
    with Rig(Program.envoy(), shared_rig.authority) as envoy:
        yield [fleet.serve(rig, clusters, hash_policy=HASH_POLICY) for rig in (shared_rig, envoy)]


def keyed(target):
    return [Request(headers={"x-cluster": target, "x-key": str(key)}) for key in range(150)]


def assert_same_picks(sites, requests):
    ours, envoys = (fleet.picks(site, requests) for site in sites)
    assert ours == envoys
    assert len(set(ours)) > 1
    assert fleet.NOBODY not in ours


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", BALANCERS)
def test_keys_go_where_envoy_sends_them(sites, name, case):
    assert_same_picks(sites, keyed(f"{name}_{case}"))


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/", [("x-key", "z{}"), ("x-key", "a")]),
        ("/", [("x-rewritten", "{}-suffix")]),
        ("/", [("cookie", 'a=b; session="s{}"')]),
        ("/?a=1&user=u%20{}", []),
        ("/?user={}", [("x-key", "{}"), ("cookie", "session={}")]),
        ("/?user={}", [("x-final", "f{}"), ("x-key", "{}")]),
    ],
)
def test_hash_policies_hash_as_envoy_does(sites, path, headers):
    def request(key):
        filled = [(name, value.format(key)) for name, value in headers]
        return Request(path=path.format(key), headers=[("x-cluster", "maglev_plain"), *filled])

    assert_same_picks(sites, [request(key) for key in range(40)])


@pytest.mark.parametrize("name", BALANCERS)
def test_a_hot_key_overflows_as_in_envoy(sites, m, name):
    headers = {"x-cluster": f"{name}_bounded", "x-key": "hot"}
    ours, envoys = ([fleet.hold(site, m, headers) for _ in range(14)] for site in sites)
    assert ours == envoys
    assert len(set(ours)) > 2


def test_tables_are_the_size_of_envoys(sites):
    ours, envoys = (
        {
            name: value
            for name, value in site.proxy.stats().items()
            if re.search(r"weights\.\w+_lb\.", name)
        }
        for site in sites
    )
    assert ours == envoys
    assert len(ours) == 5


@pytest.mark.differs
@pytest.mark.parametrize("name", BALANCERS)
def test_any_cluster_may_hash_hostnames(rig, sites, m, name):
    """Envoy allows this form of the setting only where it resolves names."""
    common = {"consistent_hashing_lb_config": {"use_hostname_for_hashing": True}}
    legacy = cluster(*map(named, m), lb_policy=name.upper(), common_lb_config=common)
    site = fleet.serve(rig, {f"{name}_hostnames": legacy}, hash_policy=HASH_POLICY)
    assert_same_picks([site, sites[1]], keyed(f"{name}_hostnames"))


def hashed_site(rig, m, rule):
    backend = config.cluster(*map(host, m), lb_policy="RING_HASH")
    return rig.serve(config.hcm(config.route(hash_policy=[rule])), backend)


def test_a_generated_cookie_keeps_its_endpoint(rig, m):
    site = hashed_site(rig, m, {"cookie": {"name": "s", "ttl": "60s", "path": "/p"}})
    first = site.get()
    cookie, *attributes = first.headers["set-cookie"].split("; ")
    assert attributes == ["Max-Age=60", "Path=/p", "HttpOnly"]
    for _ in range(10):
        again = site.get(headers={"cookie": cookie})
        assert again.headers["x-member"] == first.headers["x-member"]
        assert "set-cookie" not in again.headers


def test_source_ip_is_hashed_as_in_envoy(rig, m):
    rule = {"connection_properties": {"source_ip": True}}
    with Rig(Program.envoy(), rig.authority) as envoy:
        sites = [hashed_site(each, m, rule) for each in (rig, envoy)]
        assert len({site.get().headers["x-member"] for site in sites * 5}) == 1
