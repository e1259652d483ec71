"""The static and admin layers of the runtime."""

import json

import pytest

from support import config
from support.config import direct
from support.message import Request
from support.variants import serve
from support.wait import wait_until

LAYERS = [
    {"name": "base", "static_layer": {"shadowed": 0, "nested": {"key": 100}, "text": "hello"}},
    {
        "name": "site",
        "static_layer": {
            "shadowed": 100,
            "fraction": {"numerator": 10000, "denominator": "TEN_THOUSAND"},
        },
    },
    {"name": "admin", "admin_layer": {}},
]


def switched(key, default=0):
    fraction = {"default_value": {"numerator": default}, "runtime_key": key}
    return direct("on", {"path": f"/{key}", "runtime_fraction": fraction})


@pytest.fixture(scope="module")
def site(shared_rig):
    shares = [{"name": "backend", "weight": 100}, {"name": "empty", "weight": 0}]
    split = {"weighted_clusters": {"clusters": shares, "runtime_key_prefix": "split"}}
    manager = config.hcm(
        *map(switched, ["shadowed", "nested.key", "fraction", "text", "unset", "live"]),
        switched("default", 100),
        {"match": {"path": "/split"}, "route": split},
        direct("off"),
    )
    bootstrap = {"layered_runtime": {"layers": LAYERS}}
    return serve(shared_rig, manager, config.cluster(name="empty"), bootstrap=bootstrap)


def modify(site, query):
    assert site.proxy.admin(f"/runtime_modify?{query}", "POST").status == 200


def becomes(site, path, text):
    return wait_until(lambda: site.get(path).text == text, f"{path} to answer {text!r}")


def listing(site):
    return json.loads(site.proxy.admin("/runtime").body)


@pytest.mark.parametrize(
    ("key", "state"),
    [
        ("shadowed", "on"),
        ("nested.key", "on"),
        ("fraction", "on"),
        ("default", "on"),
        ("unset", "off"),
        ("text", "off"),
    ],
)
def test_static_layers(site, key, state):
    assert site.get(f"/{key}").text == state


def test_listing(site):
    runtime = listing(site)

    assert runtime["layers"] == ["base", "site", "admin"]
    assert runtime["entries"]["shadowed"] == {
        "final_value": "100",
        "layer_values": ["0", "100", ""],
    }
    assert runtime["entries"]["text"]["final_value"] == "hello"


def test_admin_layer_overrides_until_it_is_cleared(site):
    modify(site, "shadowed=0&live=100")
    assert becomes(site, "/shadowed", "off")
    assert becomes(site, "/live", "on")
    assert listing(site)["entries"]["shadowed"]["layer_values"] == ["0", "100", "0"]
    site.proxy.wait_for_stats({"runtime.admin_overrides_active": 1, "runtime.num_layers": 3})

    modify(site, "shadowed=&live=")
    assert becomes(site, "/shadowed", "on")
    assert "live" not in listing(site)["entries"]
    site.proxy.wait_for_stats({"runtime.admin_overrides_active": 0})


def test_cluster_weights_from_the_runtime(site):
    assert site.get("/split").status == 200

    modify(site, "split.backend=0&split.empty=100")
    assert becomes(site, "/split", "no healthy upstream")
    modify(site, "split.backend=&split.empty=")


def test_modification_needs_a_post_and_a_value(site):
    assert site.proxy.admin("/runtime_modify?unset=100").status == 405
    assert site.proxy.admin("/runtime_modify", "POST").status == 400


@pytest.mark.parametrize(
    ("bootstrap", "status"),
    [({}, 503), ({"layered_runtime": {}}, 200), ({"layered_runtime": {"layers": LAYERS[:1]}}, 503)],
    ids=["absent", "empty", "static"],
)
def test_modification_needs_an_admin_layer(rig, bootstrap, status):
    site = serve(rig, config.hcm(), bootstrap=bootstrap)

    assert site.proxy.admin("/runtime_modify?a=1", "POST").status == status


@pytest.mark.parametrize(
    "extra", [LAYERS[0], {"name": "again", "admin_layer": {}}], ids=["same-name", "two-admins"]
)
def test_refused_layers(rig, extra):
    path = rig.write_config({"layered_runtime": {"layers": [*LAYERS, extra]}})

    assert rig.program.run("--mode", "validate", "-c", path).returncode == 1


def test_a_key_limits_a_listeners_connections(rig):
    layer = {"name": "static", "static_layer": {}}
    layers = {"layered_runtime": {"layers": [layer, {"name": "admin", "admin_layer": {}}]}}
    site = serve(rig, config.hcm(), bootstrap=layers)
    name, address = site.proxy.admin("/listeners").text.split()[0].split("::")
    site.proxy.admin(
        f"/runtime_modify?envoy.resource_limits.listener.{name}.connection_limit=1", "POST"
    )
    first = site.connect()
    assert first.fetch(Request()).status == 200

    site.connect()

    site.proxy.wait_for_stats({f"listener.{address.replace(':', '_')}.downstream_cx_overflow": 1})
    assert first.fetch(Request()).status == 200
