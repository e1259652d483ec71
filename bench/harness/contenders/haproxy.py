"""HAProxy, reusing backend connections freely and splicing large bodies."""

from ..rows import MIB, Row
from ..site import LOOPBACK, Site
from .base import Contender


class Haproxy(Contender):
    version_flag = "-v"

    def supports(self, row: Row) -> bool:
        return row.is_common or row.tcp

    def command(self, site: Site) -> list[str]:
        row = site.row
        if row.tls:
            bind_options = f"ssl crt {site.workspace.certificate} alpn h2,http/1.1"
        else:
            bind_options = "proto h2" if row.client == "h2" else ""
        server_options = "" if row.tcp else f"proto {row.backend}"
        config = f"""
            global
                nbthread 1
                maxconn 2000
                {f"tune.pipesize {MIB}" if row.large_body else ""}
            defaults
                mode {"tcp" if row.tcp else "http"}
                timeout connect 5s
                timeout client 60s
                timeout server 60s
                {"" if row.tcp else "http-reuse always"}
                {"option splice-response" if row.large_body else ""}
            listen bench
                bind {LOOPBACK}:{site.port} {bind_options}
                server origin {LOOPBACK}:{site.backend_port} {server_options}
        """
        return [self.binary, "-db", "-f", site.workspace.write("haproxy.cfg", config + "\n")]
