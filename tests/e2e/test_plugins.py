"""Listing plugins, and reloading them under load."""

import json
import shutil
from pathlib import Path

import pytest

from support import config
from support.backend import echo
from support.load import Load
from support.message import Request, Response, gated
from support.program import PLUGIN_DIR
from support.site import Pair
from support.wait import wait_until

SHIPPED = {
    "header_mutation",
    "http1",
    "http2",
    "round_robin",
    "router",
    "static_cluster",
    "tls_inspector",
}
RELOADED = pytest.mark.parametrize("name", ["header_mutation", "http1", "http2"])
UPSTREAMS = pytest.mark.parametrize("upstream", ["h1", "h2"])


def start_site(rig, upstream="h1", **launch):
    mark = [config.append("x-mutated", "yes")]
    filters = [config.header_mutation("mutate", mark, mark), config.router()]
    manager = config.hcm(filters=filters, drain_timeout="0.2s")
    return rig.site(manager, Pair("h1", upstream), workers=2, **launch)


def states(proxy, name):
    return sorted(entry["state"] for entry in proxy.plugins()[name]["generations"])


def assert_all_echoed_once(load, backend):
    assert load.failures == []
    for exchange in load.exchanges:
        assert exchange.response.headers["x-path"] == exchange.request.path
        assert exchange.response.body == b"".join(exchange.request.pieces())
        assert exchange.response.headers["x-mutated"] == "yes"
    assert len(backend.requests) == len(load.exchanges)
    assert all(seen.headers["x-mutated"] == "yes" for seen in backend.requests)


@UPSTREAMS
def test_steady_load(rig, upstream):
    """The control for the reload tests: the same load, with nothing reloaded."""
    site = start_site(rig, upstream)
    with Load(site) as load:
        load.advance(50)

    assert_all_echoed_once(load, site.backend)
    assert sorted(load.connections) == ["h1", "h1", "h2", "h2"]


@pytest.mark.plugins
@RELOADED
@UPSTREAMS
def test_reload_under_load_loses_nothing(rig, name, upstream):
    site = start_site(rig, upstream)
    generations = [site.proxy.plugins()[name]["generation"]]
    with Load(site) as load:
        load.advance()
        for _ in range(8):
            (change,) = site.proxy.reload(f"name={name}&force")["changed"]
            assert (change["name"], change["action"]) == (name, "reloaded")
            generations.append(change["generation"])
            load.advance()

    assert_all_echoed_once(load, site.backend)
    assert generations == sorted(set(generations))
    assert site.proxy.plugins()[name]["generation"] == generations[-1]
    assert load.connections.count("h1") == 2
    assert name == "http2" or load.connections.count("h2") == 2
    wait_until(lambda: states(site.proxy, name) == ["active"], "old generations to unload")


@pytest.mark.plugins
@pytest.mark.parametrize(
    ("name", "protocol"), [("header_mutation", "h1"), ("http1", "h1"), ("http2", "h2")]
)
def test_open_stream_pins_its_generation(rig, name, protocol):
    site = start_site(rig, protocol)
    slow = Response(body=gated(b"before ", site.backend.release, b"after"))
    site.backend.handler = lambda seen: slow if seen.path == "/slow" else echo(seen)
    client = site.connect(protocol)
    client.start(Request(path="/slow"))
    site.backend.wait_for_requests(1)

    site.proxy.reload(f"name={name}&force")
    (old,) = [g for g in site.proxy.plugins()[name]["generations"] if g["state"] != "active"]
    assert old["state"] == "draining"
    assert old["pins"]["streams"] + old["pins"]["connections"] > 0
    assert site.fetch(Request(), protocol).status == 200

    site.backend.release.set()
    assert client.finish().text == "before after"
    client.close()
    wait_until(lambda: states(site.proxy, name) == ["active"], "the old generation to unload")


@pytest.mark.plugins
def test_listing(rig):
    plugins = start_site(rig).proxy.plugins()

    assert plugins.keys() >= SHIPPED
    for name in SHIPPED:
        plugin = plugins[name]
        assert Path(plugin["file"]).samefile(PLUGIN_DIR / f"{name}.so")
        (generation,) = plugin["generations"]
        assert generation["state"] == "active"
        for key in ["generation", "version", "hash"]:
            assert generation[key] == plugin[key]
    assert len({plugin["hash"] for plugin in plugins.values()}) == len(plugins)
    factory = plugins["router"]["factories"][0]
    assert factory["interface"] == "mortise.http_filter/1"
    assert factory["name"] == "envoy.filters.http.router"
    assert any(url.endswith("router.v3.Router") for url in factory["type_urls"])


@pytest.mark.plugins
def test_unchanged_files_are_not_reloaded(rig):
    answer = start_site(rig).proxy.reload()

    assert answer["changed"] == []
    assert set(answer["unchanged"]) >= SHIPPED


@pytest.mark.plugins
def test_reloading_an_unknown_plugin_is_refused(rig):
    response = start_site(rig).proxy.admin("/plugins/reload?name=nonesuch", "POST")

    assert 400 <= response.status < 500
    assert "nonesuch" in json.loads(response.body)["error"]


@pytest.mark.plugins
def test_plugin_directory_overrides_a_shipped_plugin(rig):
    directory = rig.path("plugins")
    directory.mkdir(0o755)
    copy = Path(shutil.copy(PLUGIN_DIR / "header_mutation.so", directory))
    site = start_site(rig, args=["--plugin-dir", directory])

    assert copy.samefile(site.proxy.plugins()["header_mutation"]["file"])
    assert site.get().headers["x-mutated"] == "yes"
