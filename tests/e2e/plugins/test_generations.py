"""Old generations: what pins them, when they unload, and how many there may be."""

from pathlib import Path

import pytest

from support.backend import HOLD
from support.message import Request
from support.plugins import (
    built,
    marked_site,
    marker,
    post,
    version,
    wait_until_drained,
)
from support.wait import wait_until

pytestmark = pytest.mark.plugins

MOST_LIVE_GENERATIONS = 64


def hold_a_stream(site):
    count = len(site.backend.requests)
    client = site.connect()
    client.start(Request(headers=HOLD))
    site.backend.wait_for_requests(count + 1)
    return client


def mapped_images(proxy, name):
    lines = Path(f"/proc/{proxy.process.pid}/maps").read_text().splitlines()
    return len({line.split()[4] for line in lines if f"{name}.so" in line})


def test_a_generation_unloads_when_its_last_stream_ends(rig, directory):
    site = marked_site(rig, directory, workers=2)
    clients = [hold_a_stream(site) for _ in range(5)]
    directory.put("marker", marker("v2"))
    site.proxy.reload()

    old, new = site.proxy.plugins()["marker"]["generations"]
    assert (old["generation"], old["version"], old["state"]) == (1, "v1", "draining")
    assert old["pins"] == {"streams": 5, "connections": 0}
    assert (new["generation"], new["version"], new["state"]) == (2, "v2", "active")
    assert mapped_images(site.proxy, "marker") == 2
    assert "unloading v1" not in site.proxy.log

    site.backend.release.set()
    assert [client.finish().headers["marker"] for client in clients] == ["v1"] * 5
    wait_until_drained(site.proxy)
    assert mapped_images(site.proxy, "marker") == 1
    assert site.proxy.log.count("unloading v1") == 1


@pytest.mark.large  # Under a sanitizer, its reloads outlast the streams that it holds.
def test_live_generations_are_capped_and_nothing_is_cut(rig, directory):
    site = marked_site(rig, directory)
    clients = []
    for _ in range(MOST_LIVE_GENERATIONS - 1):
        clients.append(hold_a_stream(site))
        site.proxy.reload("name=marker&force")
    directory.put("marker", marker("v2"))

    for command in ["reload", "rollback?name=marker"]:
        status, answer = post(site.proxy, command)
        assert status == 409
        assert "generation 1 by 1 streams" in answer["error"]
    assert len(site.proxy.plugins()["marker"]["generations"]) == MOST_LIVE_GENERATIONS
    assert version(site) == "v1"

    site.backend.release.set()
    assert {client.finish().status for client in clients} == {200}
    wait_until_drained(site.proxy)
    site.proxy.reload()
    assert version(site) == "v2"


def test_an_image_that_stays_mapped_is_reported_as_resident(rig, directory):
    directory.put("resident", built("resident"))
    site = marked_site(rig, directory)
    site.proxy.reload("name=resident&force")

    def states():
        return [old["state"] for old in site.proxy.plugins()["resident"]["generations"]]

    wait_until(lambda: states() == ["resident", "active"], "the image to be reported")
    assert "stays resident" in site.proxy.log
    assert mapped_images(site.proxy, "resident") == 2
    # The loader would hand out the resident image again, if its name were reused.
    directory.put("marker", marker("v2"))
    site.proxy.reload()
    assert version(site) == "v2"


def test_every_generation_is_unloaded_at_exit(rig, directory):
    site = marked_site(rig, directory)
    hold_a_stream(site)
    directory.put("marker", marker("v2"))
    site.proxy.reload()

    assert site.proxy.stop() == 0
    assert [site.proxy.log.count(f"unloading {name}") for name in ["v1", "v2"]] == [1, 1]
