"""One proxy with a listener for each variant of a connection manager, to save start-ups."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from support import config
from support.backend import Backend
from support.config import Config
from support.proxy import Proxy
from support.rig import Rig
from support.site import Site

LOOPBACK_IS_INTERNAL = {"cidr_ranges": [{"address_prefix": "127.0.0.0", "prefix_len": 8}]}

# Connection manager fields under which a loopback client that sends no x-forwarded-for is internal.
INTERNAL = {"use_remote_address": True, "internal_address_config": LOOPBACK_IS_INTERNAL}


def launch(
    rig: Rig,
    listeners: Sequence[Config],
    clusters: Sequence[Config] = (),
    bootstrap: Config | None = None,
    args: Sequence[str | Path] = (),
    **options: Any,
) -> Proxy:
    """Starts a proxy that flushes its logs at once. `bootstrap` holds more top-level fields."""
    admin = rig.address()
    path = rig.write_config(config.bootstrap(admin, listeners, clusters) | (bootstrap or {}))
    return rig.launch(admin, ["-c", path, "--file-flush-interval-msec", "5", *args], **options)


class Variants:
    """Each variant's name is also its listener's name and its stat prefix.

    All can route to the cluster named "backend". `tls` has transport sockets by variant, and
    `cluster` more fields for that cluster. Other arguments are those of `launch`.
    """

    def __init__(
        self,
        rig: Rig,
        managers: Mapping[str, Config],
        *clusters: Config,
        backend: Backend | None = None,
        cluster: Config | None = None,
        tls: Mapping[str, Config] | None = None,
        **options: Any,
    ) -> None:
        self.backend = backend or rig.backend()
        addresses = {name: rig.address() for name in managers}
        listeners = []
        for name, manager in managers.items():
            named = manager | {"typed_config": manager["typed_config"] | {"stat_prefix": name}}
            chain = config.chain(named, (tls or {}).get(name))
            listeners.append(config.listener(addresses[name], chain, name=name))
        fields = {"http": config.speaks(self.backend.protocol), **(cluster or {})}
        upstream = config.cluster(self.backend.address, **fields)
        self.proxy = launch(rig, listeners, [upstream, *clusters], **options)
        self._sites = {
            name: rig.enter_context(closing(Site(self.proxy, address, backend=self.backend)))
            for name, address in addresses.items()
        }

    def __getitem__(self, name: str) -> Site:
        return self._sites[name]

    def fresh(self) -> "Variants":
        """Makes shared variants ready for the next test."""
        for site in self._sites.values():
            site.fresh()
        return self


def serve(rig: Rig, manager: Config, *clusters: Config, **options: Any) -> Site:
    """The only variant, named "ingress"."""
    return Variants(rig, {"ingress": manager}, *clusters, **options)["ingress"]
