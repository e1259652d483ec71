"""The files and addresses that a proxy under test is configured with."""

import socket
import subprocess
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path

from .rows import Row

LOOPBACK = "127.0.0.1"


def backend_hosts(row: Row) -> list[str]:
    return [str(IPv4Address(LOOPBACK) + offset) for offset in range(row.hosts)]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


@dataclass(frozen=True)
class Workspace:
    """A scratch directory for configs, logs, the response body and the certificate."""

    directory: Path

    @property
    def certificate(self) -> Path:
        return self.directory / "server.pem"

    @property
    def key(self) -> Path:
        return self.directory / "server.pem.key"  # The name under which HAProxy looks for it.

    def write(self, name: str, text: str) -> str:
        """Writes a file and returns its path."""
        path = self.directory / name
        path.write_text(text)
        return str(path)

    def make_certificate(self) -> None:
        command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", "/CN=localhost"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-addext", f"subjectAltName=IP:{LOOPBACK}"]
        command += ["-keyout", str(self.key), "-out", str(self.certificate)]
        subprocess.run(command, check=True, capture_output=True)


@dataclass(frozen=True)
class Site:
    """One proxy's place in one run: it listens on `port` and forwards to `backend_port`."""

    row: Row
    workspace: Workspace
    port: int
    backend_port: int

    @property
    def url(self) -> str:
        return f"{'https' if self.row.tls else 'http'}://{LOOPBACK}:{self.port}/body"
