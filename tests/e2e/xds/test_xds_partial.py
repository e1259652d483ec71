"""Updates of which only a part is good, or whose parts depend on each other."""

import pytest

from support import config
from support.client import fetch
from support.message import Request
from support.net import is_listening
from support.resources import CDS, LDS, http_health_check, listener, routes, static_cluster
from support.wait import wait_until

pytestmark = pytest.mark.differs

BAD_FILTERS = [{"name": "unheard-of"}, config.router()]


def saying(address, text, **fields):
    return listener(address, config.hcm(config.direct(text)), **fields)


def test_a_bad_listener_does_not_hold_up_the_start(node, rig, blue):
    node.push_site(blue.address)
    node.push(listener(rig.address(), config.hcm(filters=BAD_FILTERS), name="bad"))
    forever = node.source(LDS) | {"initial_fetch_timeout": "0s"}

    node.start({"dynamic_resources": {"lds_config": forever}})

    assert node.get().text == "blue"


def test_a_listener_stays_until_its_new_name_is_accepted(either_serving):
    node = either_serving
    bad = listener(node.address, config.hcm(filters=BAD_FILTERS), name="renamed")

    node.push(bad, remove=[(LDS, "ingress")])
    node.rejected(LDS)
    assert node.get().text == "blue"

    node.push(saying(node.address, "renamed", name="renamed"))
    node.wait_for("renamed")
    node.proxy.wait_for_stats({"listener_manager.listener_removed": 1})


@pytest.mark.parametrize("name", ["a", "z"])
def test_a_listener_takes_the_address_that_another_leaves(either_serving, rig, name):
    node, elsewhere = either_serving, rig.address()

    node.push(saying(node.address, "newcomer", name=name), saying(elsewhere, "moved"))

    node.accepted(LDS)
    node.wait_for("newcomer")
    wait_until(lambda: is_listening(elsewhere), "the new address")
    assert fetch(elsewhere, Request()).text == "moved"


def test_going_back_to_a_version_undoes_half_of_a_later_one(node, blue, green):
    node.push(node.listener(), routes(), static_cluster(blue.address))
    node.start()
    good = node.versions[CDS]
    bad = static_cluster(blue.address, name="bad") | {"cluster_type": {"name": "unheard-of"}}
    bad.pop("type", None)
    node.push(static_cluster(green.address), bad)
    node.wait_for("green")

    node.push_as(good, static_cluster(blue.address), remove=[(CDS, "bad")])

    node.wait_for("blue")


def test_new_health_checks_run_before_the_edit_goes_live(node, rig, blue):
    dead = rig.address()
    node.push(node.listener(), routes(), static_cluster(blue.address, dead))
    proxy = node.start()
    check = http_health_check(unhealthy_threshold=100)

    node.push(static_cluster(blue.address, dead, health_checks=[check]))

    proxy.wait_for_stats(
        {"cluster_manager.cluster_modified": 1, "cluster.backend.membership_healthy": 1}
    )
    assert {node.get().status for _ in range(4)} == {200}
