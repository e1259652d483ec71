"""nginx, with backend keep-alive and nothing buffered to disk."""

from getpass import getuser

from ..rows import Row
from ..site import LOOPBACK, Site, Workspace
from .base import Contender

UNLIMITED = 1_000_000_000


class Nginx(Contender):
    version_flag = "-v"

    def supports(self, row: Row) -> bool:
        return row.is_common and row.backend == "h1"

    def command(self, site: Site) -> list[str]:
        row = site.row
        # Newer versions prefer an `http2` directive, but every version takes this form.
        listen_options = f"{'ssl' if row.tls else ''} {'http2' if row.client == 'h2' else ''}"
        http = f"""
            upstream origin {{
                server {LOOPBACK}:{site.backend_port};
                keepalive 1024;
                keepalive_requests {UNLIMITED};
            }}
            server {{
                listen {LOOPBACK}:{site.port} backlog=4096 {listen_options};
                ssl_protocols TLSv1.3;
                ssl_certificate {site.workspace.certificate};
                ssl_certificate_key {site.workspace.key};
                location / {{
                    proxy_pass http://origin;
                    proxy_http_version 1.1;
                    proxy_set_header Connection "";
                    proxy_max_temp_file_size 0;
                    {"proxy_buffer_size 256k; proxy_buffers 4 256k;" if row.large_body else ""}
                    proxy_buffering {"off" if row.large_body else "on"};
                }}
            }}
        """
        return nginx_command(self.binary, site.workspace, "nginx", http)


def nginx_command(
    binary: str, workspace: Workspace, name: str, http: str, hosts: int = 1
) -> list[str]:
    """Returns the command for a one-worker nginx that writes only inside the workspace."""
    temp_paths = " ".join(
        f"{module}_temp_path {name}-temp;"
        for module in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    # For many hosts it is given a socket, and only a master process can adopt one.
    processes = "master_process off;" if hosts == 1 else f"user {getuser()};"
    config = f"""
        daemon off;
        {processes}
        pid {name}.pid;
        error_log stderr error;
        events {{ worker_connections {4096 + 2 * (hosts - 1)}; }}
        http {{
            access_log off;
            keepalive_requests {UNLIMITED};
            {temp_paths}
            {http}
        }}
    """
    path = workspace.write(f"{name}.conf", config)
    return [binary, "-e", "stderr", "-p", str(workspace.directory), "-c", path]
