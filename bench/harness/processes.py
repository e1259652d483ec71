"""Starts pinned processes, and ends them."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .site import LOOPBACK

START_SECONDS = 60
STOP_SECONDS = 10


class RunError(Exception):
    """A run went wrong, so its figures do not count."""


def pinned(core: int, command: Sequence[str]) -> list[str]:
    return ["taskset", "--cpu-list", str(core), *command]


@contextmanager
def server(
    command: Sequence[str], *, core: int, port: int, log: Path, inherited: Sequence[int] = ()
) -> Iterator[int]:
    """Runs a server in a process group of its own, and yields its pid once it listens."""
    with log.open("w") as output:
        process = subprocess.Popen(
            pinned(core, command),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            pass_fds=inherited,
        )
    try:
        _wait_until_listening(process, port)
        yield process.pid
    except RunError as error:
        last_lines = log.read_text(errors="replace").splitlines()[-5:]
        raise RunError("\n    ".join([str(error), *last_lines])) from None
    finally:
        _stop(process)


def _wait_until_listening(process: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        if process.poll() is not None:
            raise RunError(f"the server exited with status {process.returncode}")
        with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
            return
        time.sleep(0.02)
    raise RunError(f"the server did not listen within {START_SECONDS} s")


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
    try:
        process.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
