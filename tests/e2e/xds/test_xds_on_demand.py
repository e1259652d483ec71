"""On-demand CDS: a request waits for the cluster that it names."""

import pytest

from support import config
from support.message import Request
from support.resources import CDS, EDS, endpoints, routes, static_cluster
from support.wait import wait_until
from support.xds import Node

BY_HEADER = {"match": {"prefix": "/"}, "route": {"cluster_header": "x-cluster"}}


@pytest.fixture
def node(rig):
    return Node(rig, "delta")


def start(node, timeout="20s"):
    """Starts a proxy that has no CDS subscription but the filter's."""
    odcds = {"source": node.source(CDS), "timeout": timeout}
    message = "filters.http.on_demand.v3.OnDemand"
    on_demand = config.extension("envoy.filters.http.on_demand", message, odcds=odcds)
    node.push(node.listener(filters=[on_demand, config.router()]), routes(BY_HEADER))
    return node.start({"dynamic_resources": {"cds_config": None}})


def to(cluster, **fields):
    return Request(headers={"x-cluster": cluster}, **fields)


def test_only_the_cluster_that_is_named_is_fetched(node, blue, green):
    node.push(
        static_cluster(blue.address, name="blue"), static_cluster(green.address, name="green")
    )
    proxy = start(node)
    client = node.connect()

    assert [client.fetch(to("blue")).text for _ in range(2)] == ["blue", "blue"]
    assert node.subscribed(CDS) == {"blue"}
    assert proxy.stats()["cluster_manager.active_clusters"] == 2

    assert client.fetch(to("green")).text == "green"


def test_requests_wait_until_the_cluster_is_warm(node, blue):
    start(node)
    clients = [node.connect() for _ in range(3)]
    for client in clients:
        client.start(to("late", method="POST", body=b"kept"))
    wait_until(lambda: node.subscribed(CDS) == {"late"}, "the subscription to the cluster")
    clients.pop().close()

    node.push(node.cluster(name="late"))
    wait_until(lambda: node.subscribed(EDS) == {"late"}, "the subscription to its endpoints")
    node.push(endpoints(blue.address, name="late"))

    assert [client.finish().text for client in clients] == ["blue", "blue"]
    assert blue.last.body == b"kept"


def test_a_request_gives_up_at_the_timeout(node):
    start(node, "0.2s")

    assert node.connect().fetch(to("missing")).status == 503
    assert node.subscribed(CDS) == {"missing"}


def test_a_fetched_cluster_follows_updates(node, blue, green):
    node.push(static_cluster(blue.address))
    proxy = start(node)
    client = node.connect()
    assert client.fetch(to("backend")).text == "blue"

    node.push(static_cluster(green.address))
    wait_until(lambda: client.fetch(to("backend")).text == "green", "the edit")

    node.push(remove=[(CDS, "backend")])
    proxy.wait_for_stats({"cluster_manager.cluster_removed": 1})


def test_a_route_to_an_on_demand_cluster_is_not_held_back(node, blue):
    node.push(static_cluster(blue.address))
    start(node)

    node.push(routes())

    node.wait_for("blue", deadline=4)  # Waiting for the cluster would take 5 s.
