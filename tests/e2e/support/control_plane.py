"""Runs tests/control-plane, which is built on go-control-plane."""

import json
import subprocess
from pathlib import Path
from typing import Any

from support.client import fetch
from support.message import Request
from support.net import is_listening
from support.program import ROOT
from support.rig import Rig
from support.wait import wait_until

BINARY = ROOT / "build/tools/control-plane"


class ControlPlane:
    def __init__(self, rig: Rig, *flags: str | Path) -> None:
        if not BINARY.exists():
            raise FileNotFoundError(f"{BINARY} is missing: run scripts/test")
        self.grpc = rig.address()
        self.http = rig.address()
        self._command = [BINARY, "-grpc", str(self.grpc), "-http", str(self.http), *flags]
        self.start()
        rig.callback(self.stop)

    def start(self) -> None:
        """Starts with no resources and an empty log."""
        self._log: list[Any] = []
        self._process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.http), "the control plane")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def put(self, path: str, document: Any) -> None:
        response = fetch(self.http, Request("PUT", path, body=json.dumps(document).encode()))
        assert response.status == 200, response.text

    def log(self, kind: str, node: str) -> list[Any]:
        """A node's messages of one kind: request, response, load or health."""
        self._log += json.loads(fetch(self.http, Request(path=f"/log?from={len(self._log)}")).body)
        return [
            entry["message"] | {"stream": entry["stream"]}
            for entry in self._log
            if (entry["kind"], entry["node"]) == (kind, node)
        ]
