"""Reloading, rolling back, and what lasts through both."""

import hashlib
import shutil

import pytest

from support import config
from support.message import Request
from support.plugins import (
    PluginDirectory,
    actions,
    http_filter,
    marker,
    post,
    version,
    wait_until_drained,
)
from support.program import PLUGIN_DIR

pytestmark = pytest.mark.plugins


@pytest.fixture
def two_markers(rig, directory):
    directory.put("second", marker(name="second"))
    filters = [http_filter("marker"), http_filter("second", sign_body=False), config.router()]
    return rig.site(config.hcm(filters=filters), args=directory.args, workers=2)


def test_a_changed_file_serves_the_next_stream_of_an_old_connection(site, directory):
    clients = [site.connect("h1"), site.connect("h2")]
    assert [client.fetch(Request()).headers["marker"] for client in clients] == ["v1", "v1"]
    file = directory.put("marker", marker("v2"))
    assert version(site) == "v1"

    answer = site.proxy.reload()

    assert answer["changed"] == [
        {"name": "marker", "action": "reloaded", "generation": 2, "version": "v2"}
    ]
    assert "router" in answer["unchanged"]
    assert [client.fetch(Request()).headers["marker"] for client in clients] == ["v2", "v2"]
    listed = site.proxy.plugins()["marker"]
    assert (listed["version"], listed["file"], listed["in_use"]) == ("v2", str(file), True)
    assert listed["hash"] == hashlib.sha256(file.read_bytes()).hexdigest()
    assert [factory["name"] for factory in listed["factories"]] == ["test.marker"]


def test_force_reloads_unchanged_bytes(site):
    unforced = site.proxy.reload()
    assert unforced["changed"] == []
    assert "nothing changed" in unforced["message"]

    assert actions(site.proxy.reload("name=marker&force")) == {"marker": "reloaded"}
    assert actions(site.proxy.reload("force")).keys() == site.proxy.plugins().keys()
    assert site.proxy.plugins()["marker"]["generation"] == 3


def test_a_reload_changes_every_plugin_or_none(two_markers, directory):
    site = two_markers
    directory.put("marker", marker("v2"))
    directory.put("added", marker(name="added"))
    directory.put("second", marker("v2", "second", fault="reject_config"))
    before = site.proxy.plugins()

    assert post(site.proxy, "reload")[0] == 422
    assert site.proxy.plugins() == before
    assert (version(site), version(site, "second")) == ("v1", "v1")
    site.proxy.wait_for_stats({"marker.configs": 2})

    directory.put("second", marker("v2", "second"))
    changes = actions(site.proxy.reload())
    assert changes == {"marker": "reloaded", "second": "reloaded", "added": "loaded"}
    assert (version(site), version(site, "second")) == ("v2", "v2")


def test_name_limits_a_reload_to_one_plugin(two_markers, directory):
    directory.put("marker", marker("v2"))
    directory.put("second", marker("v2", "second"))
    directory.put("unrelated", b"not a plugin")

    assert actions(two_markers.proxy.reload("name=second")) == {"second": "reloaded"}
    assert (version(two_markers), version(two_markers, "second")) == ("v1", "v2")


def test_a_reload_takes_no_path(rig, site):
    elsewhere = PluginDirectory(rig).put("marker", marker("v2"))

    assert post(site.proxy, f"reload?path={elsewhere}")[0] == 400
    assert post(site.proxy, f"reload?name={elsewhere}")[0] == 404
    assert post(site.proxy, "reload?name=")[0] == 400
    assert version(site) == "v1"


def test_rollback_after_the_file_was_overwritten(site, directory):
    first_hash = site.proxy.plugins()["marker"]["hash"]
    directory.file("marker").write_bytes(marker("v2"))
    site.proxy.reload()
    wait_until_drained(site.proxy)

    status, answer = post(site.proxy, "rollback?name=marker")

    assert (status, actions(answer)) == (200, {"marker": "rolled back"})
    assert (version(site), site.proxy.plugins()["marker"]["hash"]) == ("v1", first_hash)
    post(site.proxy, "rollback?name=marker")
    assert version(site) == "v2"


def test_rollback_skips_a_refused_candidate(site, directory):
    directory.put("marker", marker("v2"))
    site.proxy.reload()
    directory.put("marker", marker("v3", fault="reject_config"))
    assert post(site.proxy, "reload")[0] == 422

    assert post(site.proxy, "rollback?name=marker")[0] == 200
    assert version(site) == "v1"


def test_rollback_returns_to_a_generation_that_was_removed(site, directory):
    for image in [marker("v1", "spare"), marker("v2", "spare"), None, marker("v3", "spare")]:
        if image:
            directory.put("spare", image)
        else:
            directory.file("spare").unlink()
        site.proxy.reload()

    assert post(site.proxy, "rollback?name=spare")[0] == 200
    assert site.proxy.plugins()["spare"]["version"] == "v2"


def test_rollback_needs_somewhere_to_return_to(site):
    assert post(site.proxy, "rollback")[0] == 400
    assert post(site.proxy, "rollback?name=nonesuch")[0] == 404
    status, answer = post(site.proxy, "rollback?name=marker")
    assert (status, "no previous generation" in answer["error"]) == (409, True)


def test_a_plugin_in_use_outlives_its_file(site, directory):
    directory.file("marker").unlink()

    for query in ["", "name=marker", "force"]:
        answer = site.proxy.reload(query)
        assert "marker" not in actions(answer)
        assert "keeps serving" in answer["message"]
        assert version(site) == "v1"


def test_an_unused_plugin_comes_and_goes_with_its_file(site, directory):
    file = directory.put("spare", marker(name="spare"))
    assert actions(site.proxy.reload()) == {"spare": "loaded"}
    assert not site.proxy.plugins()["spare"]["in_use"]

    file.unlink()
    assert actions(site.proxy.reload()) == {"spare": "removed"}
    assert "spare" not in site.proxy.plugins()


def test_only_force_goes_back_from_a_deleted_override(site, directory):
    override = directory.put("router", (PLUGIN_DIR / "router.so").read_bytes() + b"changed")
    assert actions(site.proxy.reload()) == {"router": "reloaded"}
    override.unlink()

    assert actions(site.proxy.reload()) == {}
    assert site.proxy.plugins()["router"]["file"] == str(override)
    site.proxy.reload("name=router&force")
    assert (PLUGIN_DIR / "router.so").samefile(site.proxy.plugins()["router"]["file"])


def test_a_config_loads_once_its_plugin_is_dropped_in(rig):
    directory = PluginDirectory(rig)
    manager = config.hcm(config.direct("ok"), filters=[http_filter("marker"), config.router()])
    listener = config.listener(rig.address(), config.chain(manager))
    path = rig.write_config(config.bootstrap(rig.address(), [listener], []))

    refused = rig.program.run("--mode", "validate", "-c", path, *directory.args)
    assert refused.returncode == 1
    assert "no plugin provides the http filter" in refused.stderr
    assert "test.marker" in refused.stderr

    directory.put("marker", marker())
    assert version(rig.serve(manager, args=directory.args)) == "v1"


def test_copying_over_a_loaded_file_is_harmless(rig, site, directory):
    directory.file("marker").write_bytes(b"")
    assert version(site) == "v1"
    shutil.copyfile(PluginDirectory(rig).put("new", marker("v2")), directory.file("marker"))
    assert version(site) == "v1"

    site.proxy.reload()
    assert version(site) == "v2"


def test_state_is_handed_over_with_its_version(site, directory):
    assert [site.get().headers["x-inherited"] for _ in range(3)] == ["nothing"] * 3
    directory.put("marker", marker("v2"))
    site.proxy.reload()
    assert site.get().headers["x-inherited"] == "format 7: v1 served 3"

    post(site.proxy, "rollback?name=marker")
    assert site.get().headers["x-inherited"] == "format 7: v2 served 1"


def test_counters_and_pools_survive(site):
    for _ in range(3):
        assert version(site) == "v1"
        site.proxy.reload("force")

    assert len(site.backend.peers) == 1
    site.proxy.wait_for_stats(
        {
            "marker.requests": 3,
            "marker.configs": 1,
            "http.ingress.rq_total": 3,
            "cluster.backend.upstream_rq_total": 3,
            "cluster.backend.upstream_cx_total": 1,
            "cluster.backend.membership_total": 1,
        }
    )
