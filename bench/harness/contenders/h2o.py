"""h2o, with backend keep-alive and no added headers."""

import json

from ..rows import Row
from ..site import LOOPBACK, Site
from .base import Contender


class H2o(Contender):
    def supports(self, row: Row) -> bool:
        return row.is_common and row.backend == "h1"

    def command(self, site: Site) -> list[str]:
        listen: dict[str, object] = {"host": LOOPBACK, "port": site.port}
        if site.row.tls:
            listen["ssl"] = {
                "certificate-file": str(site.workspace.certificate),
                "key-file": str(site.workspace.key),
                "ocsp-update-interval": 0,
                "neverbleed": "OFF",
            }
        proxy = {"proxy.reverse.url": f"http://{LOOPBACK}:{site.backend_port}/"}
        config = {
            "num-threads": 1,
            "max-connections": 4096,
            "listen": listen,
            "proxy.timeout.keepalive": 60_000,
            "proxy.emit-x-forwarded-headers": "OFF",
            "proxy.emit-via-header": "OFF",
            "hosts": {"default": {"paths": {"/": proxy}}},
        }
        return [self.binary, "-c", site.workspace.write("h2o.conf", json.dumps(config, indent=2))]
