"""Outlier detection."""

import itertools

import pytest

from support import config, fleet
from support.fleet import host, wait_for_health
from support.message import Response
from support.wait import wait_until

EJECTED = "/failed_outlier_check"
STATS = "cluster.backend.outlier_detection.ejections_"
NOT_5XX = {"enforcing_consecutive_5xx": 0}


def detecting(rig, m, fields=None, **detection):
    defaults = {"max_ejection_percent": 50, "base_ejection_time": "300s", "interval": "0.2s"}
    cluster = config.cluster(*map(host, m), outlier_detection=defaults | detection, **fields or {})
    return rig.serve(config.hcm(), cluster)


def drive_until(site, member, flags):
    def reached():
        fleet.tally(site, 20)
        return fleet.health_flags(site.proxy, member.address) == flags

    wait_until(reached, f"member {member.number} to be {flags}")


@pytest.mark.parametrize(
    ("reason", "status", "detection"),
    [
        ("consecutive_5xx", 500, {}),
        ("consecutive_5xx", None, {}),
        (
            "consecutive_gateway_failure",
            502,
            NOT_5XX | {"enforcing_consecutive_gateway_failure": 100},
        ),
        ("consecutive_local_origin_failure", None, {"split_external_local_origin_errors": True}),
    ],
)
def test_a_run_of_failures_ejects(rig, reason, status, detection):
    m = fleet.members(rig, 2)
    if status:
        m[1].status = status
    else:
        m[1].stop()
    site = detecting(rig, m, **detection)
    fleet.tally(site, 8)
    assert fleet.health_flags(site.proxy, m[1].address) == "healthy"
    fleet.tally(site, 2)
    site.proxy.wait_for_stats({STATS + "active": 1, f"{STATS}enforced_{reason}": 1})
    wait_until(lambda: fleet.tally(site, 10) == {0: 10}, "traffic to avoid it")


@pytest.mark.parametrize(
    ("reason", "detection"),
    [
        ("success_rate", {"success_rate_request_volume": 4, "success_rate_stdev_factor": 1500}),
        (
            "failure_percentage",
            {
                "enforcing_failure_percentage": 100,
                "failure_percentage_request_volume": 4,
                "failure_percentage_threshold": 30,
                "enforcing_success_rate": 0,
            },
        ),
    ],
)
def test_a_poor_record_ejects(rig, reason, detection):
    m = fleet.members(rig, 5)
    statuses = itertools.cycle([500, 200])
    m[4].backend.handler = lambda _: Response(next(statuses))
    site = detecting(rig, m, **detection)
    drive_until(site, m[4], EJECTED)
    site.proxy.wait_for_stats({STATS + "active": 1, f"{STATS}enforced_{reason}": 1})


@pytest.mark.parametrize("always_one", [False, True])
def test_ejections_are_capped(rig, always_one):
    m = fleet.members(rig, 2)
    m[1].status = 500
    site = detecting(rig, m, max_ejection_percent=10, always_eject_one_host=always_one)
    fleet.tally(site, 10)
    site.proxy.wait_for_stats(
        {
            STATS + "detected_consecutive_5xx": 1,
            STATS + "active": int(always_one),
            STATS + "overflow": int(not always_one),
        }
    )


def test_an_ejection_ends(rig):
    m = fleet.members(rig, 2)
    m[1].status = 500
    site = detecting(rig, m, base_ejection_time="0.2s")
    fleet.tally(site, 10)
    m[1].status = 200
    site.proxy.wait_for_stats({STATS + "enforced_total": 1, STATS + "active": 0})
    wait_until(lambda: fleet.tally(site, 2)[1], "it to get traffic")


def test_passing_a_health_check_again_ends_an_ejection(rig):
    m = fleet.members(rig, 2)
    m[1].status = 500
    site = detecting(rig, m, fleet.health_check(), successful_active_health_check_uneject_host=True)
    fleet.tally(site, 10)
    site.proxy.wait_for_stats({STATS + "enforced_total": 1})
    m[1].health = Response(503)
    wait_until(lambda: "active_hc" in fleet.health_flags(site.proxy, m[1].address), "a failure")
    m[1].health = Response()
    wait_for_health(site.proxy, m[1].address, "healthy")
