"""The example of a third party's cluster type, balancer and health checker."""

import contextlib

import pytest
import yaml

from support import config, fleet
from support.message import Response
from support.net import Address, bind
from support.program import BUILD_DIR, ROOT
from support.wait import wait_until

pytestmark = pytest.mark.plugins


def neighbour(rig, member):
    """A member on the next port, if that is free."""
    with contextlib.suppress(OSError, OverflowError):
        reservation, address = bind(Address(member.address.host, member.address.port + 1))
        rig.enter_context(reservation)
        return fleet.Member(rig, 1, address=address)
    return None


def test_port_range(rig):
    def neighbours():
        first = fleet.Member(rig, 0)
        second = neighbour(rig, first)
        return second and [first, second]

    m = wait_until(neighbours, "two free ports in a row")
    for member in m:
        member.health = Response(body=b"ready")
    example = yaml.safe_load((ROOT / "examples/plugins/port_range/envoy.yaml").read_text())
    pool = example["static_resources"]["clusters"][0]
    pool["cluster_type"]["typed_config"] |= {
        "first_port": m[0].address.port,
        "last_port": m[1].address.port,
    }
    pool["health_checks"][0]["custom_health_check"]["typed_config"]["path"] = fleet.CHECK_PATH
    args = ["--plugin-dir", BUILD_DIR / "examples/plugins"]
    site = rig.serve(config.hcm(config.route(cluster="pool")), pool, args=args)

    assert fleet.tally(site, 5) == {0: 5}
    assert [fleet.hold(site, m, {}) for _ in range(3)] == [0, 0, 1]
    m[1].health = Response(body=b"busy")
    fleet.wait_for_health(site.proxy, m[1].address, "/failed_active_hc", "pool")
    wait_until(lambda: fleet.tally(site, 10) == {0: 10}, "traffic to avoid it")
