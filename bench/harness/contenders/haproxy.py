"""HAProxy, reusing backend connections freely and splicing large bodies."""

from ..rows import MIB
from ..site import LOOPBACK, Site
from .base import Contender


class Haproxy(Contender):
    version_flag = "-v"

    def command(self, site: Site) -> list[str]:
        row = site.row
        if row.tls:
            bind_options = f"ssl crt {site.workspace.certificate} alpn h2,http/1.1"
        else:
            bind_options = "proto h2" if row.client == "h2" else ""
        config = f"""
            global
                nbthread 1
                maxconn 2000
                {f"tune.pipesize {MIB}" if row.large_body else ""}
            defaults
                mode http
                timeout connect 5s
                timeout client 60s
                timeout server 60s
                http-reuse always
                {"option splice-response" if row.large_body else ""}
            listen bench
                bind {LOOPBACK}:{site.port} {bind_options}
                server origin {LOOPBACK}:{site.backend_port} proto {row.backend}
        """
        return [self.binary, "-db", "-f", site.workspace.write("haproxy.cfg", config + "\n")]
