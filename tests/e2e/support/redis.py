"""Redis servers, a small client, and the config of a proxy for them."""

import shutil
import subprocess
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from support import config
from support.config import Config
from support.net import Address, dial, is_listening
from support.proxy import Proxy
from support.rig import Rig
from support.wait import DEADLINE, wait_until


class Error(str):
    """An error reply."""


def encode(*words: object) -> bytes:
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(p), p) for p in parts)


class Client:
    def __init__(self, address: Address) -> None:
        self.socket = dial(address)
        self._file = self.socket.makefile("rb")

    def __call__(self, *words: object) -> Any:
        self.socket.sendall(encode(*words))
        return self.read()

    def pipeline(self, commands: Sequence[Sequence[object]]) -> list[Any]:
        self.socket.sendall(b"".join(encode(*words) for words in commands))
        return [self.read() for _ in commands]

    def read(self) -> Any:
        line = self._file.readline().decode()
        if not line:
            raise EOFError
        kind, text = line[0], line[1:-2]
        if kind in "+-":
            return text if kind == "+" else Error(text)
        number = int(text)
        if kind == ":":
            return number
        if number < 0:
            return None
        if kind == "*":
            return [self.read() for _ in range(number)]
        return self._file.read(number + 2)[:-2].decode()

    def close(self) -> None:
        self._file.close()
        self.socket.close()


def connect(rig: Rig, address: Address) -> Client:
    return rig.enter_context(closing(Client(address)))


def cli(address: Address, *words: object) -> str:
    command = ["redis-cli", "-h", address.host, "-p", str(address.port), *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=3 * DEADLINE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


class Node:
    """A redis-server that lasts as long as the rig."""

    def __init__(self, rig: Rig, *flags: str, clustered: bool = False) -> None:
        self.address = rig.address()
        directory = rig.path("redis")
        directory.mkdir()
        command = ["redis-server", "--bind", self.address.host, "--port", str(self.address.port)]
        command += ["--save", "", "--repl-diskless-sync-delay", "0", *flags]
        if clustered:
            self.bus = rig.address()
            command += ["--cluster-enabled", "yes", "--cluster-port", str(self.bus.port)]
        # Debian's redis-server is a link to this program, in a package that starts a service.
        program = shutil.which("redis-server") or shutil.which("redis-check-rdb")
        self.process = subprocess.Popen(
            command, executable=program, cwd=directory, stdout=subprocess.DEVNULL
        )
        rig.callback(self.kill)
        wait_until(lambda: is_listening(self.address), "redis-server")

    def cli(self, *words: object) -> str:
        return cli(self.address, *words)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def serve(
    rig: Rig, *clusters: Config, settings: Config | None = None, workers: int = 1, **fields: Any
) -> tuple[Proxy, Address]:
    """A redis_proxy. By default it sends everything to the cluster named "backend"."""
    defaults = {
        "stat_prefix": "test",
        "settings": {"op_timeout": "10s"} | (settings or {}),
        "prefix_routes": {"catch_all_route": {"cluster": "backend"}},
    }
    message = "filters.network.redis_proxy.v3.RedisProxy"
    proxy = config.extension("envoy.filters.network.redis_proxy", message, **defaults | fields)
    address = rig.address()
    listener = config.listener(address, config.chain(proxy))
    return rig.proxy([listener], clusters, workers=workers), address
