"""The byte relay of bench/relay: the floor for rows in which nothing has to be translated."""

from dataclasses import dataclass

from ..rows import KIB, Row
from ..site import Site
from .base import Contender, Role


@dataclass(frozen=True)
class Relay(Contender):
    io_backend: str

    role = Role.RELAY

    def supports(self, row: Row) -> bool:
        return (row.is_common or row.tcp) and row.client == row.backend and not row.tls

    def command(self, site: Site) -> list[str]:
        # Enough for all that a connection has in flight, so that one read takes it.
        read_size = 256 * KIB if site.row.large_body else 2 * site.row.body_size * site.row.streams
        numbers = (site.port, site.backend_port, read_size)
        return [self.binary, self.io_backend, *map(str, numbers)]

    def version(self) -> str | None:
        return None
