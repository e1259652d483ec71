"""least_request, slow start, and the balancers' own checks of their config."""

import itertools
from collections import Counter

import pytest

from support import config, fleet
from support.fleet import health_check, host, policy
from support.message import Response
from support.wait import wait_until

TO_BACKEND = {"x-cluster": "backend"}


@pytest.mark.parametrize(
    ("fields", "busy_share"),
    [
        ({"lb_policy": "LEAST_REQUEST"}, 1 / 4),
        ({"lb_policy": "LEAST_REQUEST", "least_request_lb_config": {"choice_count": 40}}, 0),
        ({"load_balancing_policy": policy("least_request", selection_method="FULL_SCAN")}, 0),
    ],
)
def test_least_request_avoids_a_busy_endpoint(rig, fields, busy_share):
    m = fleet.members(rig, 2)
    site = fleet.serve(rig, {"backend": config.cluster(*map(host, m), **fields)})
    busy = fleet.hold(site, m, TO_BACKEND)
    shares = {1 - busy: 1 - busy_share} | ({busy: busy_share} if busy_share else {})
    fleet.assert_shares(site, "backend", shares)


@pytest.mark.parametrize("bias", [0, 1, 2])
def test_active_request_bias_lowers_a_weight(rig, bias):
    m = fleet.members(rig, 2)
    weights = {0: 2, 1: 3}
    settings = policy(
        "least_request", active_request_bias={"default_value": bias, "runtime_key": "b"}
    )
    hosts = [host(m[number], weight) for number, weight in weights.items()]
    site = fleet.serve(rig, {"backend": config.cluster(*hosts, load_balancing_policy=settings)})
    weights[fleet.hold(site, m, TO_BACKEND)] /= 2**bias
    fleet.assert_shares(site, "backend", weights)


def site_with_newcomer(rig, balancer, window):
    """Member 1 has just become healthy, and member 0 has been for longer."""
    m = fleet.members(rig, 2)
    m[1].health = Response(503)
    slow_start = {"slow_start_window": window, "min_weight_percent": {"value": 20}}
    settings = policy(balancer, slow_start_config=slow_start)
    cluster = config.cluster(*map(host, m), load_balancing_policy=settings, **health_check())
    site = fleet.serve(rig, {"backend": cluster})
    fleet.wait_for_more(site.proxy, "cluster.backend.health_check.success", 100)
    m[1].health = Response()
    return site


@pytest.mark.parametrize("balancer", ["round_robin", "least_request"])
def test_slow_start_ramps_up(rig, balancer):
    site = site_with_newcomer(rig, balancer, "2s")
    wait_until(lambda: fleet.tally(site, 1, TO_BACKEND)[1], "the newcomer to get a request")
    assert fleet.tally(site, 60, TO_BACKEND)[1] < 24
    wait_until(lambda: fleet.tally(site, 100, TO_BACKEND)[1] >= 48, "the ramp to end")


@pytest.mark.differs
def test_shares_hold_through_constant_change(rig):
    """Each change of the third member's health gives the balancer a new group."""
    m = fleet.members(rig, 3)
    hosts = [host(m[0], 90), host(m[1], 10), host(m[2], 1)]
    check = health_check(interval="0.001s", no_traffic_interval="0.001s", healthy_threshold=1)
    for steady in hosts[:2]:
        steady["endpoint"]["health_check_config"] = {"disable_active_health_check": True}
    statuses = itertools.cycle([200, 503])
    m[2].backend.handler = lambda _: Response(next(statuses))
    site = fleet.serve(rig, {"backend": config.cluster(*hosts, **check)})
    counts = Counter()
    for _ in range(1000):
        m[2].backend.wait_for_requests(len(m[2].backend.requests) + 1)
        counts += fleet.tally(site, 1, TO_BACKEND)
    assert 55 < counts[1] < 150


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"lb_policy": "MAGLEV", "maglev_lb_config": {"table_size": 100}}, "prime"),
        (
            {"load_balancing_policy": policy("ring_hash", maximum_ring_size=10)},
            "minimum_ring_size",
        ),
        ({"lb_policy": "CLUSTER_PROVIDED"}, "provide"),
        ({"load_balancing_policy": policy("cluster_provided")}, "provide"),
    ],
)
def test_bad_settings_are_refused(rig, fields, complaint):
    cluster = config.cluster(rig.address(), **fields)
    path = rig.write_config(config.bootstrap(rig.address(), [], [cluster]))
    result = rig.program.run("--mode", "validate", "-c", path)
    assert result.returncode == 1
    assert complaint in result.stderr
