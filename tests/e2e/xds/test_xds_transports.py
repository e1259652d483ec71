"""Every type of resource, over every way of delivering it."""

import pytest
import yaml

from support import config
from support.control_plane import ControlPlane
from support.net import is_listening
from support.resources import (
    CDS,
    LDS,
    RTDS,
    SDS,
    certificate,
    endpoints,
    listener,
    routes,
    runtime,
    sds_tls,
    static_cluster,
)
from support.wait import wait_until
from support.xds import STREAMING, Files, Node

FILES = ["renamed-files", "kubernetes-volume"]


@pytest.fixture(params=[*STREAMING, "rest", *FILES])
def managed(rig, request):
    if request.param in FILES:
        return Files(rig, in_volume=request.param == "kubernetes-volume")
    return Node(rig, request.param)


def test_each_type_is_loaded_and_updated(managed, authority, blue, green):
    fraction = {"default_value": {"numerator": 0}, "runtime_key": "flag"}
    flagged = config.direct("flagged", {"prefix": "/flag", "runtime_fraction": fraction})
    layer = {"name": "layer", "rtds_config": managed.source(RTDS)}
    tls = sds_tls(managed.source(SDS))
    managed.tls = authority.client_context()
    managed.push_site(blue.address)
    managed.push(managed.listener(tls), certificate(authority.issue("one.test")), runtime({}))

    managed.start({"layered_runtime": {"layers": [{"name": "rtds", "rtds_layer": layer}]}})
    assert managed.get().text == "blue"

    managed.push(endpoints(green.address))
    managed.wait_for("green")

    managed.push(routes(flagged, config.direct("new", "/new"), config.route()))
    managed.wait_for("new", "/new")
    assert managed.get("/flag").text == "green"

    managed.push(runtime({"flag": 100}))
    managed.wait_for("flagged", "/flag")

    managed.push(certificate(authority.issue("two.test")))
    managed.wait_for_certificate("two.test")

    managed.push(static_cluster(blue.address))
    managed.wait_for("blue")

    managed.push(listener(managed.address, config.hcm(config.direct("edited")), tls))
    managed.wait_for("edited")

    managed.push(remove=[(LDS, "ingress"), (CDS, "backend")])
    managed.proxy.wait_for_stats({"cluster_manager.cluster_removed": 1})
    wait_until(lambda: not is_listening(managed.address), "the socket to close")


def test_a_file_that_does_not_parse_changes_nothing(rig, blue, green):
    files = Files(rig)
    files.push_site(blue.address)
    proxy = files.start()

    files.write({CDS: '{"resources": ['})
    proxy.wait_for_stats({"cluster_manager.cds.update_failure": 1})
    assert files.get().text == "blue"

    files.push(static_cluster(green.address))
    files.wait_for("green")


def test_a_yaml_file(rig, blue):
    path = rig.path("clusters.yaml")
    path.write_text(yaml.safe_dump({"resources": [static_cluster(blue.address)]}))
    files = Files(rig)
    files.push(listener(files.address, config.hcm()))

    files.start({"dynamic_resources": {"cds_config": {"path_config_source": {"path": str(path)}}}})

    assert files.get().text == "blue"


def test_rest_polling_outlasts_the_server(rig, blue, green):
    node = Node(rig, "rest")
    node.push_site(blue.address)
    proxy = node.start()

    node.plane.stop()
    wait_until(lambda: proxy.stats()["cluster_manager.cds.update_failure"], "a failed poll")
    assert node.get().text == "blue"

    node.plane.start()
    node.restore()
    node.push(endpoints(green.address))
    node.wait_for("green")


@pytest.fixture
def guarded(rig, authority, blue):
    """A node whose control plane demands a client certificate."""
    server = authority.issue("xds.test")
    plane = ControlPlane(rig, "-cert", server.cert, "-key", server.key, "-ca", authority.cert)
    node = Node(rig, plane=plane)
    node.push_site(blue.address)
    return node


def client_tls(identity, trusted):
    trust = config.trust(trusted)
    return config.upstream_tls(
        identity, sni="xds.test", validation_context=trust, alpn_protocols=["h2"]
    )


def test_mutual_tls_to_the_server(guarded, authority):
    guarded.plane_tls = client_tls(authority.issue("proxy.test"), authority)

    guarded.start()

    assert guarded.get().text == "blue"


def test_an_untrusted_server_is_told_nothing(guarded, authority, other_authority):
    guarded.plane_tls = client_tls(authority.issue("proxy.test"), other_authority)

    proxy = guarded.start(ready=False)

    wait_until(lambda: proxy.stats().get("cluster.xds.upstream_cx_connect_fail"), "the refusal")
    assert guarded.requests(CDS) == []
    assert not is_listening(guarded.address)
