"""--watch-plugins."""

import pytest

from support.backend import HOLD
from support.message import Request
from support.plugins import marked_site, marker, post, version
from support.wait import wait_until

pytestmark = pytest.mark.plugins


@pytest.fixture
def site(rig, directory):
    return marked_site(rig, directory, "--watch-plugins")


def wait_for_version(site, wanted):
    wait_until(lambda: version(site) == wanted, f"version {wanted}")


def test_a_half_written_file_is_loaded_once_it_is_whole(site, directory):
    image = marker("v2")
    with directory.file("marker").open("wb", buffering=0) as file:
        file.write(image[:5000])
        wait_until(lambda: "truncated" in site.proxy.log, "the refusal to be logged")
        assert version(site) == "v1"
        file.write(image[5000:])

    wait_for_version(site, "v2")
    assert site.proxy.plugins()["marker"]["generation"] == 2


def test_files_that_come_and_go(site, directory):
    directory.put("spare", marker(name="spare"))
    wait_until(lambda: "spare" in site.proxy.plugins(), "the new plugin")

    directory.file("marker").unlink()
    directory.file("spare").unlink()
    wait_until(lambda: "spare" not in site.proxy.plugins(), "the unused plugin to go")
    assert version(site) == "v1"


def test_a_rollback_is_not_undone(site, directory):
    directory.put("marker", marker("v2"))
    wait_for_version(site, "v2")
    post(site.proxy, "rollback?name=marker")

    directory.put("spare", marker(name="spare"))
    wait_until(lambda: "spare" in site.proxy.plugins(), "the next automatic reload")
    assert version(site) == "v1"

    directory.put("marker", marker("v3"))
    wait_for_version(site, "v3")


def test_a_version_that_was_rolled_back_can_be_deployed_again(site, directory):
    directory.put("marker", marker("v2"))
    wait_for_version(site, "v2")
    post(site.proxy, "rollback?name=marker")
    directory.put("marker", marker("v1"))
    site.proxy.reload()

    directory.put("marker", marker("v2"))

    wait_for_version(site, "v2")


@pytest.mark.large  # Under a sanitizer, its reloads outlast the streams that it holds.
def test_a_change_that_met_the_cap_is_loaded_when_there_is_room(site, directory):
    held = 0
    while post(site.proxy, "reload?name=marker&force")[0] == 200:
        site.connect().start(Request(headers=HOLD))
        held += 1
        site.backend.wait_for_requests(held)
    directory.put("marker", marker("v2"))
    wait_until(lambda: "which is the limit" in site.proxy.log, "the refusal to be logged")

    site.backend.release.set()

    wait_for_version(site, "v2")
    assert site.proxy.log.count("which is the limit") == 1
