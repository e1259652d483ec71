"""The origin servers: nginx for HTTP/1 and nghttpd for HTTP/2. Both serve /body.

nginx also stands in for a Zipkin collector, and discards what is posted to /spans.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from .contenders.nginx import nginx_command
from .processes import server
from .rows import Row
from .site import LOOPBACK, Workspace, free_port


def response_body(row: Row) -> str:
    return "x" * row.body_size


@contextmanager
def backend(row: Row, workspace: Workspace, core: int) -> Iterator[int]:
    """Runs the row's backend and yields its port."""
    port = free_port()
    (workspace.directory / "www").mkdir(exist_ok=True)
    workspace.write("www/body", response_body(row))
    command = _nginx(row, workspace, port) if row.backend == "h1" else _nghttpd(workspace, port)
    with server(command, core=core, port=port, log=workspace.directory / "backend.log"):
        yield port


def _nginx(row: Row, workspace: Workspace, port: int) -> list[str]:
    # Without sendfile, a small body leaves in the same segment as its headers.
    http = f"""
        open_file_cache max=16;
        sendfile {"on" if row.large_body else "off"};
        server {{
            listen {LOOPBACK}:{port} backlog=4096;
            root {workspace.directory}/www;
            location = /spans {{
                client_max_body_size 0;
                return 202;
            }}
        }}
    """
    return nginx_command("nginx", workspace, "backend", http)


def _nghttpd(workspace: Workspace, port: int) -> list[str]:
    return [
        "nghttpd",
        "--no-tls",
        "--max-concurrent-streams=1024",
        f"--address={LOOPBACK}",
        f"--htdocs={workspace.directory}/www",
        str(port),
    ]
