"""Envoy and Mortise, which run the same config file."""

import json
from dataclasses import dataclass

from ..rows import Row
from ..site import Site
from .base import Contender, Role
from .bootstrap import bootstrap


@dataclass(frozen=True)
class Mortise(Contender):
    flags: tuple[str, ...] = ()

    role = Role.MORTISE

    def supports(self, row: Row) -> bool:
        return True

    def command(self, site: Site) -> list[str]:
        return [self.binary, *_common_flags(site), *self.flags]


class Envoy(Contender):
    role = Role.ENVOY

    def supports(self, row: Row) -> bool:
        return True

    def command(self, site: Site) -> list[str]:
        return [self.binary, *_common_flags(site), "--disable-hot-restart", "--log-level", "warn"]


def _common_flags(site: Site) -> list[str]:
    config = site.workspace.write("envoy.json", json.dumps(bootstrap(site), indent=2))
    return ["-c", config, "--concurrency", "1"]
