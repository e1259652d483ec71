"""Numbered backends, and proxies that choose among their clusters by a request header."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

import pytest

from support import config
from support.backend import Backend
from support.client import Protocol, connect
from support.config import Config
from support.message import Fields, Received, Request, Response
from support.net import Address
from support.proxy import Proxy
from support.rig import Rig
from support.site import Site
from support.wait import wait_until

CHECK_PATH = "/health"
NOBODY = -1  # Stands for an answer from the proxy itself.

# With this many requests, a right share is outside the tolerance about once in a million.
SAMPLE_SIZE = 1200
TOLERANCE = 0.07


class Member:
    """A backend that tells its number, and can be stopped and started at one address."""

    def __init__(
        self, rig: Rig, number: int, protocol: Protocol = "h1", address: Address | None = None
    ) -> None:
        self.number = number
        self.address = address or rig.address()
        self.status = 200
        self.health = Response()
        self._protocol: Protocol = protocol
        self.start()
        rig.callback(self.stop)

    def start(self) -> None:
        self.backend = Backend(self.address, self._protocol, self._answer)
        self._running = True

    def stop(self) -> None:
        if self._running:
            self._running = False
            self.backend.close()

    def checks(self) -> list[Received]:
        return [seen for seen in self.backend.requests if seen.path == CHECK_PATH and seen.complete]

    def _answer(self, request: Received) -> Response:
        if request.path == CHECK_PATH:
            return self.health
        return Response(self.status, headers={"x-member": str(self.number)})


def members(rig: Rig, count: int) -> list[Member]:
    return [Member(rig, number) for number in range(count)]


def host(member: Member, weight: int = 1, status: str = "UNKNOWN", **metadata: Any) -> Config:
    """An LbEndpoint. Extra arguments are its envoy.lb metadata."""
    fields = {"metadata": lb_metadata(**metadata)} if metadata else {}
    return config.endpoint(
        member.address, load_balancing_weight=weight, health_status=status, **fields
    )


def lb_metadata(**fields: Any) -> Config:
    return {"filter_metadata": {"envoy.lb": fields}}


def locality(*hosts: Config, zone: str = "", weight: int = 0, priority: int = 0) -> Config:
    group = {"lb_endpoints": list(hosts), "locality": {"zone": zone}, "priority": priority}
    return group | ({"load_balancing_weight": weight} if weight else {})


def grouped(*localities: Config, policy: Config | None = None, **fields: Any) -> Config:
    """A static cluster whose endpoints are given by locality."""
    cluster = config.cluster(**fields)
    cluster["load_assignment"] |= {"endpoints": list(localities), "policy": policy or {}}
    return cluster


def policy(name: str, /, **fields: Any) -> Config:
    """A `load_balancing_policy`."""
    message = f"load_balancing_policies.{name}.v3.{name.title().replace('_', '')}"
    return {"policies": [{"typed_extension_config": config.extension(name, message, **fields)}]}


def health_check(**fields: Any) -> Config:
    """The fields of a cluster that checks often. Without a checker in `fields`, it is HTTP."""
    check = {
        "timeout": "10s",
        "interval": "0.02s",
        "no_traffic_interval": "0.02s",
        "unhealthy_threshold": 2,
        "healthy_threshold": 2,
    }
    if not any(name.endswith("_health_check") for name in fields):
        check["http_health_check"] = {"path": CHECK_PATH}
    return {"health_checks": [check | fields]}


def serve(
    rig: Rig, clusters: Mapping[str, Config], bootstrap: Config | None = None, **action: Any
) -> Site:
    """A proxy that sends each request to the cluster that its x-cluster header names."""
    admin, address = rig.address(), rig.address()
    route = {"match": {"prefix": "/"}, "route": {"cluster_header": "x-cluster", **action}}
    listener = config.listener(address, config.chain(config.hcm(route)))
    named = [cluster | {"name": name} for name, cluster in clusters.items()]
    path = rig.write_config(config.bootstrap(admin, [listener], named) | (bootstrap or {}))
    return rig.enter_context(closing(Site(rig.launch(admin, ["-c", path]), address)))


def picks(site: Site, requests: Iterable[Request]) -> list[int]:
    """The number of the member that answers each request."""
    with closing(connect(site.address)) as client:
        return [int(client.fetch(each).headers.get("x-member") or NOBODY) for each in requests]


def tally(site: Site, count: int, headers: Fields = (), path: str = "/") -> Counter[int]:
    return Counter(picks(site, [Request(path=path, headers=headers)] * count))


def assert_shares(site: Site, cluster: str, expected: Mapping[int, float]) -> None:
    """The members in `expected` get traffic in those proportions, and the others get none."""
    counts = tally(site, SAMPLE_SIZE if len(expected) > 1 else 100, {"x-cluster": cluster})
    total = sum(expected.values())
    assert {number: count / counts.total() for number, count in counts.items()} == pytest.approx(
        {number: share / total for number, share in expected.items()}, abs=TOLERANCE
    )


def hold(site: Site, fleet: Sequence[Member], headers: Mapping[str, str]) -> int:
    """Starts a request that stays under way, and returns the number of the member that has it."""

    def held(member: Member) -> int:
        return sum(seen.method == "POST" for seen in member.backend.requests)

    before = [held(member) for member in fleet]
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    site.connect("h1").send(  # The body never comes.
        f"POST / HTTP/1.1\r\nhost: a\r\n{head}content-length: 1\r\n\r\n".encode()
    )

    def holders() -> list[int]:
        pairs = zip(fleet, before, strict=True)
        return [member.number for member, count in pairs if held(member) > count]

    return wait_until(holders, "a backend to get the request")[0]


def health_flags(proxy: Proxy, address: Address, cluster: str = "backend") -> str:
    start = f"{cluster}::{address}::health_flags::"
    lines = proxy.admin("/clusters").text.splitlines()
    return next(line.removeprefix(start) for line in lines if line.startswith(start))


def wait_for_health(proxy: Proxy, address: Address, flags: str, cluster: str = "backend") -> None:
    wait_until(lambda: health_flags(proxy, address, cluster) == flags, f"{address} to be {flags}")


def wait_for_more(proxy: Proxy, stat: str, more: int) -> None:
    goal = proxy.stats().get(stat, 0) + more
    wait_until(lambda: proxy.stats().get(stat, 0) >= goal, f"{stat} to reach {goal}")
