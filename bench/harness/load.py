"""Puts a proxy under load, meters it after a warm-up, and checks what it answered."""

import re
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

from .backends import response_body
from .meter import Meter, Usage
from .processes import RunError, pinned
from .rows import Row
from .site import Site

WARM_UP_SECONDS = 1
GRACE_SECONDS = 20
MAX_HEADER_BYTES = 512
WRK_SUMMARY_SCRIPT = Path(__file__).with_name("wrk_summary.lua")


@dataclass(frozen=True)
class Sample:
    requests: int
    usage: Usage

    @property
    def cpu_us(self) -> float:
        return self.usage.cpu * 1e6 / self.requests

    @property
    def user_us(self) -> float:
        return self.usage.user * 1e6 / self.requests

    @property
    def rate(self) -> float:
        return self.requests / self.usage.wall


def check_one_response(site: Site) -> None:
    """Checks one response's protocol, status and every byte. Under load there are only sums."""
    command = ["curl", "-q", "--silent", "--show-error", "--noproxy", "*"]
    command += ["--cacert", str(site.workspace.certificate)]
    command += ["--write-out", "\n%{http_version} %{http_code}"]
    if site.row.client == "h1":
        flag, expected = "--http1.1", "1.1 200"
    else:
        flag, expected = "--http2" if site.row.tls else "--http2-prior-knowledge", "2 200"
    body, _, status = _output([*command, flag, site.url], seconds=0).rpartition("\n")
    if status != expected or body != response_body(site.row):
        raise RunError(f"wrong first response: HTTP/{status}, {len(body)} bytes: {body[:80]!r}")


def apply_load(site: Site, meter: Meter, *, core: int, seconds: int) -> Sample:
    # wrk is the cheaper client, but only h2load can warm up on the connections that it then times,
    # which is what keeps TLS handshakes out of the figure.
    generator = _wrk if site.row.client == "h1" and not site.row.tls else _h2load
    return generator(site, meter, core, seconds)


def _wrk(site: Site, meter: Meter, core: int, seconds: int) -> Sample:
    def run(duration: int) -> str:
        command = ["wrk", "--threads=1", f"--connections={site.row.connections}"]
        command += [f"--duration={duration}s", f"--script={WRK_SUMMARY_SCRIPT}", site.url]
        return _output(pinned(core, command), duration)

    run(WARM_UP_SECONDS)
    meter.restart()
    output = run(seconds)
    usage = meter.usage()
    requests, received, errors = _numbers(r"requests=(\d+) bytes=(\d+) errors=(\d+)", output)
    _check_totals(site.row, requests, errors, received)
    return Sample(requests, usage)


def _h2load(site: Site, meter: Meter, core: int, seconds: int) -> Sample:
    row = site.row
    command = ["h2load", f"--clients={row.connections}", f"--max-concurrent-streams={row.streams}"]
    command += [f"--warm-up-time={WARM_UP_SECONDS}", f"--duration={seconds}"]
    command += ["--tls13-ciphers=TLS_AES_128_GCM_SHA256"]  # The same cipher for every contender.
    command += ["--h1", site.url] if row.client == "h1" else [site.url]

    output = ""
    usage = None
    with subprocess.Popen(
        pinned(core, command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        watchdog = threading.Timer(WARM_UP_SECONDS + seconds + GRACE_SECONDS, process.kill)
        watchdog.start()
        try:
            for line in process.stdout or ():
                if line.startswith("Main benchmark duration is started"):
                    meter.restart()
                elif line.startswith("Main benchmark duration is over"):
                    usage = meter.usage()
                output += line
        finally:
            watchdog.cancel()
            process.kill()
    if usage is None:
        raise RunError(f"h2load did not finish: {output[-300:]}")

    requests, *failures = _numbers(r"(\d+) succeeded, (\d+) failed, (\d+) errored", output)
    failures += _numbers(r"(\d+) 3xx, (\d+) 4xx, (\d+) 5xx", output)
    # Of h2load's byte counts, only the total leaves out the warm-up.
    (received,) = _numbers(r"\((\d+)\) total", output)
    _check_totals(row, requests, max(failures), received)
    return Sample(requests, usage)


def _check_totals(row: Row, requests: int, errors: int, received: int) -> None:
    """Both generators count a body shorter than declared as an error; this catches other sizes."""
    if errors or not requests:
        raise RunError(f"{errors} errors in {requests} requests")
    # Responses in flight at either end of the timed period are counted in part.
    least = (requests - row.in_flight) * row.body_size
    most = (requests + row.in_flight) * (row.body_size + MAX_HEADER_BYTES)
    if not least <= received <= most:
        raise RunError(f"{received} bytes in {requests} responses of {row.body_size} bytes")


def _output(command: list[str], seconds: int) -> str:
    try:
        result = subprocess.run(
            command,
            capture_output=True,
            errors="replace",
            timeout=seconds + GRACE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise RunError(str(error)) from None
    if result.returncode:
        raise RunError((result.stderr or result.stdout).strip())
    return result.stdout


def _numbers(pattern: str, output: str) -> list[int]:
    match = re.search(pattern, output)
    if match is None:
        raise RunError(f"unexpected output from the load generator: {output[-300:]}")
    return [int(group) for group in match.groups()]
