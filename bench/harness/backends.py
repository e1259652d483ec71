"""The origin servers: nginx for HTTP/1 and nghttpd for HTTP/2. Both serve /body.

nginx also stands in for a Zipkin collector, and discards what is posted to /spans.
"""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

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
    with ExitStack() as stack:
        inherited = []
        if row.hosts > 1:
            listener = stack.enter_context(socket.socket())
            _listen_on_all_of_loopback(listener, port)
            inherited = [listener.fileno()]
            command = ["env", f"NGINX={listener.fileno()};", *command]
        log = workspace.directory / "backend.log"
        stack.enter_context(server(command, core=core, port=port, log=log, inherited=inherited))
        yield port


def _listen_on_all_of_loopback(listener: socket.socket, port: int) -> None:
    """nginx cannot tie a wildcard address to a device, but it adopts a socket that is so tied."""
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    listener.setblocking(False)
    listener.bind(("", port))
    listener.listen(4096)


def _nginx(row: Row, workspace: Workspace, port: int) -> list[str]:
    # Without sendfile, a small body leaves in the same segment as its headers.
    http = f"""
        open_file_cache max=16;
        sendfile {"on" if row.large_body else "off"};
        server {{
            listen {LOOPBACK if row.hosts == 1 else "*"}:{port} backlog=4096;
            root {workspace.directory}/www;
            location = /spans {{
                client_max_body_size 0;
                return 202;
            }}
        }}
    """
    return nginx_command("nginx", workspace, "backend", http, hosts=row.hosts)


def _nghttpd(workspace: Workspace, port: int) -> list[str]:
    return [
        "nghttpd",
        "--no-tls",
        "--max-concurrent-streams=1024",
        f"--address={LOOPBACK}",
        f"--htdocs={workspace.directory}/www",
        str(port),
    ]
