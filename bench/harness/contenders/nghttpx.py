"""nghttpx, in one thread and with no added headers."""

from ..site import LOOPBACK, Site
from .base import Contender


class Nghttpx(Contender):
    def command(self, site: Site) -> list[str]:
        row = site.row
        protocol = "h2" if row.backend == "h2" else "http/1.1"
        command = [
            self.binary,
            "--conf=/dev/null",
            "--single-process",
            "--single-thread",
            "--no-ocsp",
            "--no-via",
            "--no-add-x-forwarded-proto",
            "--no-server-push",
            "--backend-keep-alive-timeout=60s",
            f"--frontend={LOOPBACK},{site.port}{'' if row.tls else ';no-tls'}",
            f"--backend={LOOPBACK},{site.backend_port};;proto={protocol}",
        ]
        if row.tls:
            command += [str(site.workspace.key), str(site.workspace.certificate)]
        return command
