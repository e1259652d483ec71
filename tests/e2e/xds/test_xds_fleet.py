"""Three proxies under load go through many pushes and a restart of their control plane."""

from contextlib import ExitStack

import pytest

from support import config
from support.control_plane import ControlPlane
from support.load import Load
from support.resources import CDS, EDS, LDS, RDS, SDS, certificate, endpoints, routes, sds_tls
from support.site import Site
from support.wait import wait_until
from support.xds import Node

TRANSPORTS = ["ads", "delta-ads", "delta-ads"]
PUSHES_PER_RELOAD = 25


class Rollout:
    """Changes one proxy's config. Each method pushes, and returns the type to be acknowledged."""

    def __init__(self, node, backends):
        self.node = node
        self.backends = backends
        self.cluster = "cluster-0"
        self.alpn = ["h2", "http/1.1"]
        node.push(*self._cluster(0), self._routes(), self._listener(0), self._certificate(0))

    def change_endpoints(self, number):
        self.node.push(self._endpoints(number))
        return EDS

    def edit_cluster(self, number):
        # The endpoints change too, or Envoy would hold every later push back for 15 s.
        self.node.push(*self._cluster(number))
        return CDS

    def move_route(self, number):
        old, self.cluster = self.cluster, f"cluster-{number}"
        self.node.push(*self._cluster(number), self._routes(), remove=[(CDS, old), (EDS, old)])
        return RDS

    def edit_listener(self, number):
        if number % 2:
            self.alpn.reverse()  # An edit of TLS, which drains.
        self.node.push(self._listener(number))
        return LDS

    def rotate_certificate(self, number):
        self.node.push(self._certificate(number))
        return SDS

    def _endpoints(self, number):
        absent = self.backends[number % len(self.backends)]
        hosts = [
            config.endpoint(backend.address, load_balancing_weight=number + 1)
            for backend in self.backends
            if backend is not absent
        ]
        return endpoints(*hosts, name=self.cluster)

    def _cluster(self, number):
        cluster = self.node.cluster(name=self.cluster, connect_timeout=f"{10 + number}s")
        return cluster, self._endpoints(number)

    def _routes(self):
        stamp = config.header("x-cluster", self.cluster)
        return routes(config.route(cluster=self.cluster), response_headers_to_add=[stamp])

    def _listener(self, number):
        tls = sds_tls(self.node.source(SDS), alpn_protocols=list(self.alpn))
        return self.node.listener(tls, server_name=f"listener-{number}")

    def _certificate(self, number):
        return certificate(self.node.rig.authority.issue(f"{number}.test"))


STEPS = [
    Rollout.change_endpoints,
    Rollout.edit_cluster,
    Rollout.move_route,
    Rollout.edit_listener,
    Rollout.rotate_certificate,
]


def advance(loads, responses=8):
    for load in loads:
        goal = len(load.exchanges) + responses
        wait_until(lambda load=load, goal=goal: len(load.exchanges) >= goal, "more responses")


def restart(plane, nodes, loads):
    plane.stop()
    for node in nodes:
        node.proxy.wait_for_stats({"control_plane.connected_state": 0})
    advance(loads)
    plane.start()
    for node in nodes:
        node.restore()
    for node in nodes:
        wait_until(lambda node=node: node.requests(SDS), "the proxy to reconnect")


def assert_up_to_date(node, pushes):
    def stamps():
        headers = node.get().headers
        return headers.get("x-cluster"), headers.get("server")

    latest = f"cluster-{pushes - 2}", f"listener-{pushes - 1}"
    wait_until(lambda: stamps() == latest, "the last route and listener")
    node.wait_for_certificate(f"{pushes}.test")
    node.proxy.wait_for_stats(
        {"cluster_manager.active_clusters": 2, "cluster_manager.warming_clusters": 0}
    )


@pytest.mark.timeout(900)
@pytest.mark.parametrize("pushes", [50, pytest.param(500, marks=pytest.mark.large)])
def test_a_fleet_loses_no_request(rig, authority, pytestconfig, record_property, pushes):
    on_envoy = pytestconfig.getoption("proxy") == "envoy"
    plane = ControlPlane(rig, "-ordered")
    backends = [rig.backend() for _ in range(4)]
    nodes = [Node(rig, kind, plane, f"proxy-{i}") for i, kind in enumerate(TRANSPORTS)]
    rollouts = [Rollout(node, backends) for node in nodes]
    for node in nodes:
        node.tls = authority.client_context()
        node.start(args=["--drain-strategy", "immediate"], workers=2)

    with ExitStack() as running:
        sites = [Site(node.proxy, node.address, tls=node.tls) for node in nodes]
        loads = [running.enter_context(Load(site, http1=1, http2=1, streams=2)) for site in sites]
        for number in range(1, pushes + 1):
            step = STEPS[(number - 1) % len(STEPS)]
            kinds = [step(rollout, number) for rollout in rollouts]
            for node, kind in zip(nodes, kinds, strict=True):
                node.accepted(kind)
            advance(loads)
            if number == pushes // 2:
                restart(plane, nodes, loads)
            if number % PUSHES_PER_RELOAD == 12 and not on_envoy:
                for node in nodes:
                    node.proxy.reload("force")

    for node in nodes:
        assert_up_to_date(node, pushes)
    failures = [failure for load in loads for failure in load.failures]
    outcome = f"{len(failures)} of {sum(len(load.exchanges) for load in loads)} requests failed"
    record_property("outcome", outcome)
    print(outcome)
    if failures and on_envoy:
        pytest.xfail(f"{outcome}, such as {failures[0]}")
    assert not failures, (outcome, failures[:10])
