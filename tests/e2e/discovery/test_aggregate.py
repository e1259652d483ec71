"""Aggregate clusters."""

import pytest

from support import config
from support.discovery import EJECTION, custom_cluster, hosts, reload_under_load
from support.message import Request, Response
from support.wait import wait_until


def serve(rig, first, second, **fields):
    aggregate = custom_cluster(
        "envoy.clusters.aggregate",
        "clusters.aggregate.v3.ClusterConfig",
        {"clusters": ["first", "second"]},
    )
    return rig.serve(
        config.hcm(),
        config.cluster(*first, name="first", **fields),
        config.cluster(*second, name="second"),
        aggregate,
    )


@pytest.mark.parametrize(
    ("first", "second", "least", "most"),
    [
        (["HEALTHY"], ["HEALTHY"], 200, 200),
        (["UNHEALTHY"], ["HEALTHY"], 0, 0),
        (["DEGRADED"], ["HEALTHY"], 0, 0),
        (["DEGRADED"], ["UNHEALTHY"], 200, 200),
        ([], ["HEALTHY"], 0, 0),
        (["HEALTHY", "UNHEALTHY"], ["HEALTHY"], 105, 175),  # 70%, by overprovisioning.
    ],
)
def test_share_of_the_first_cluster(rig, first, second, least, most):
    def endpoints(backends, statuses):
        return [
            config.endpoint(backend.address, health_status=status)
            for backend, status in zip(backends, statuses, strict=False)
        ]

    near, far = [rig.backend(), rig.backend()], [rig.backend()]
    client = serve(rig, endpoints(near, first), endpoints(far, second)).connect()
    assert {client.fetch(Request("GET", "/")).status for _ in range(200)} == {200}
    assert least <= len(near[0].requests) <= most
    assert len(near[0].requests) + len(far[0].requests) == 200


@pytest.mark.plugins
def test_failover_survives_reloads(rig):
    broken = rig.backend(handler=lambda _: Response(500))
    site = serve(rig, [broken.address], [rig.backend().address], outlier_detection=EJECTION)
    wait_until(lambda: site.get().status == 200, "the failover")
    reload_under_load(site, "aggregate_cluster")
    assert hosts(site.proxy, "first") == {str(broken.address): "/failed_outlier_check"}
