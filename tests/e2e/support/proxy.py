"""A running proxy and its admin interface."""

import json
import os
import re
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from support.client import fetch
from support.message import KIB, Fields, Received, Request
from support.net import Address
from support.program import SANITIZED, SANITIZER_REPORT
from support.wait import DEADLINE, wait_until


class Proxy:
    def __init__(
        self,
        command: Sequence[str | Path],
        admin: Address,
        log_file: Path,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.admin_address = admin
        self._log_file = log_file
        with log_file.open("wb") as log:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
            )

    @property
    def log(self) -> str:
        return self._log_file.read_text(errors="replace")

    def wait_until_ready(self) -> None:
        def ready() -> bool:
            assert self.process.poll() is None, f"the proxy did not start:\n{self.log}"
            try:
                return self.admin("/ready").status == 200
            except ConnectionError:
                return False

        wait_until(ready, "the proxy to be ready")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Signals the proxy, if it still runs, and returns its exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(DEADLINE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def close(self) -> None:
        """Stops the proxy, and fails unless its whole run was clean."""
        status = self.stop()
        print(self.log)  # pytest shows this when the test has failed.
        assert not SANITIZER_REPORT.search(self.log), f"a sanitizer reported:\n{self.log}"
        assert status == 0, f"the proxy exited with {status}:\n{self.log}"

    def admin(self, path: str, method: str = "GET", headers: Fields = ()) -> Received:
        request = Request(method, path, str(self.admin_address), headers=headers)
        return fetch(self.admin_address, request)

    def stats(self) -> dict[str, int]:
        """Counters and gauges."""
        lines = re.findall(r"^(\S+): (\d+)$", self.admin("/stats").text, re.MULTILINE)
        return {name: int(value) for name, value in lines}

    def wait_for_stats(self, expected: Mapping[str, int]) -> None:
        """Waits for stats to have exactly these values. One that is not listed counts as 0."""

        def current() -> dict[str, int]:
            stats = self.stats()
            return {name: stats.get(name, 0) for name in expected}

        try:
            wait_until(lambda: current() == expected, "stats")
        except TimeoutError:
            wrong = {name: value for name, value in current().items() if value != expected[name]}
            raise AssertionError(f"stats are {wrong}, but expected {expected}") from None

    def uptime(self) -> int:
        return int(json.loads(self.admin("/server_info").body)["uptime_current_epoch"].rstrip("s"))

    def plugins(self) -> dict[str, Any]:
        listing = json.loads(self.admin("/plugins").body)
        return {plugin["name"]: plugin for plugin in listing["plugins"]}

    def reload(self, query: str = "") -> Any:
        """Reloads plugins, which must succeed, and returns the answer."""
        response = self.admin("/plugins/reload" + (query and f"?{query}"), "POST")
        assert response.status == 200, response.text
        return json.loads(response.body)

    @contextmanager
    def memory_growth_below(self, limit: int) -> Iterator[None]:
        """Fails if resident memory grows by `limit` bytes at any moment within the block."""
        Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")  # Resets the peak.
        before = self._memory("VmRSS")
        yield
        growth = self._memory("VmHWM") - before
        assert SANITIZED or growth < limit, f"memory grew by {growth // KIB} KiB"

    def _memory(self, field: str) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * KIB
