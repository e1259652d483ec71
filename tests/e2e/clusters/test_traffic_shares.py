"""How weights, priorities, health, panic and localities share a cluster's traffic."""

import pytest

from support import fleet
from support.config import cluster
from support.fleet import NOBODY, grouped, host, locality, policy

DOWN = "UNHEALTHY"
BY_LOCALITY = {"common_lb_config": {"locality_weighted_lb_config": {}}}
NO_PANIC = {"common_lb_config": {"healthy_panic_threshold": {"value": 0}}}


def two_priorities(m, *statuses, **fields):
    first = [host(m[i], status=status) for i, status in enumerate(statuses)]
    return grouped(locality(*first), locality(host(m[7]), priority=1), **fields)


def two_zones(m, second="HEALTHY", **fields):
    return grouped(
        locality(host(m[0]), host(m[1], status=second), zone="c", weight=4),
        locality(host(m[2]), zone="d", weight=2),
        locality(host(m[3]), zone="unweighted"),
        **fields,
    )


def zoned(m, here, **settings):
    """Six endpoints, of which the first `here` share the proxy's zone."""
    return grouped(
        locality(*map(host, m[:here]), zone="a"),
        locality(*map(host, m[here:6]), zone="b"),
        common_lb_config={"zone_aware_lb_config": settings},
    )


def weighted(m, **fields):
    return cluster(host(m[0], 3), host(m[1], 1), **fields)


def mostly_down(m, **fields):
    return cluster(host(m[0]), host(m[1], status=DOWN), host(m[2], status=DOWN), **fields)


# Each case has a cluster, and the proportions in which its members get traffic.
CASES = {
    "round_robin": (lambda m: weighted(m, load_balancing_policy=policy("round_robin")), [3, 1]),
    "least_request": (lambda m: weighted(m, lb_policy="LEAST_REQUEST"), [3, 1]),
    "random_ignores_weights": (lambda m: weighted(m, lb_policy="RANDOM"), [1, 1]),
    "random_policy": (lambda m: weighted(m, load_balancing_policy=policy("random")), [1, 1]),
    "maglev_without_a_key": (lambda m: weighted(m, lb_policy="MAGLEV"), [3, 1]),
    "other_policys_config": (
        lambda m: weighted(m, ring_hash_lb_config={"minimum_ring_size": 8}),
        [3, 1],
    ),
    "first_priority": (lambda m: two_priorities(m, "HEALTHY"), [1]),
    "overprovisioned": (lambda m: two_priorities(m, *["HEALTHY"] * 3, DOWN), [1, 1, 1]),
    "spills": (lambda m: two_priorities(m, "HEALTHY", DOWN), {0: 70, 7: 30}),
    "factor": (
        lambda m: two_priorities(m, "HEALTHY", DOWN, policy={"overprovisioning_factor": 100}),
        {0: 50, 7: 50},
    ),
    "fails_over": (lambda m: two_priorities(m, DOWN, DOWN), {7: 1}),
    "weighted_health": (
        lambda m: grouped(
            locality(host(m[0]), host(m[1], 3, DOWN)),
            locality(host(m[7]), priority=1),
            policy={"weighted_priority_health": True},
        ),
        {0: 35, 7: 65},
    ),
    "degraded": (lambda m: cluster(host(m[0]), host(m[1], status="DEGRADED")), [70, 30]),
    "degraded_comes_last": (lambda m: two_priorities(m, "DEGRADED"), {7: 1}),
    "draining": (lambda m: cluster(host(m[0]), host(m[1], status="DRAINING")), [1]),
    "panic": (mostly_down, [1, 1, 1]),
    "no_panic": (lambda m: mostly_down(m, **NO_PANIC), [1]),
    "fails_in_panic": (
        lambda m: mostly_down(
            m, common_lb_config={"zone_aware_lb_config": {"fail_traffic_on_panic": True}}
        ),
        {NOBODY: 1},
    ),
    "none_healthy": (lambda m: cluster(host(m[0], status=DOWN), **NO_PANIC), {NOBODY: 1}),
    "total_panic": (
        lambda m: grouped(
            locality(host(m[0], status=DOWN), host(m[1], status=DOWN)),
            locality(host(m[2], status=DOWN), priority=1),
        ),
        [1, 1, 1],
    ),
    "localities_ignored": (two_zones, [1, 1, 1, 1]),
    "localities": (lambda m: two_zones(m, **BY_LOCALITY), [1, 1, 1]),
    "locality_half_down": (lambda m: two_zones(m, DOWN, **BY_LOCALITY), {0: 2.8, 2: 2}),
    "localities_in_policy": (
        lambda m: two_zones(
            m,
            load_balancing_policy=policy(
                "least_request", locality_lb_config={"locality_weighted_lb_config": {}}
            ),
        ),
        [1, 1, 1],
    ),
    "own_zone": (lambda m: zoned(m, 3), [1, 1, 1]),
    "own_zone_is_short": (lambda m: zoned(m, 2), [4, 4, 1, 1, 1, 1]),
    "too_small_for_zones": (lambda m: zoned(m, 3, min_cluster_size=7), [1] * 6),
    "half_by_zone": (lambda m: zoned(m, 3, routing_enabled={"value": 50}), [3, 3, 3, 1, 1, 1]),
}


@pytest.fixture(scope="module")
def site(shared_rig):
    m = fleet.members(shared_rig, 8)
    clusters = {name: build(m) for name, (build, _) in CASES.items()}
    clusters["proxies"] = grouped(locality(host(m[0]), zone="a"), locality(host(m[1]), zone="b"))
    bootstrap = {
        "node": {"id": "one", "cluster": "proxies", "locality": {"zone": "a"}},
        "cluster_manager": {"local_cluster_name": "proxies"},
    }
    return fleet.serve(shared_rig, clusters, bootstrap)


@pytest.mark.parametrize("case", CASES)
def test_shares(site, case):
    shares = CASES[case][1]
    fleet.assert_shares(site, case, shares if isinstance(shares, dict) else dict(enumerate(shares)))
