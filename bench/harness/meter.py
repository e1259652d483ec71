"""Measures the CPU time of a process group: every thread of every process in it."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Linux's three CPU clocks of a process. Only the last is exact; the others count timer ticks.
TICKS_TOTAL, TICKS_USER, EXACT_TOTAL = 0, 1, 2


@dataclass(frozen=True)
class Usage:
    """All in seconds."""

    wall: float
    cpu: float
    user: float


class Meter:
    """Counts the processes that are in the group when the meter is made."""

    def __init__(self, group: int) -> None:
        self._pids = _members(group)
        self.restart()

    def restart(self) -> None:
        self._started = time.monotonic()
        self._origins = {
            clock: self._read(clock) for clock in (TICKS_TOTAL, TICKS_USER, EXACT_TOTAL)
        }

    def usage(self) -> Usage:
        """Returns what was used since the last restart. Raises OSError if a process has gone."""
        used = {clock: self._read(clock) - origin for clock, origin in self._origins.items()}
        user_share = used[TICKS_USER] / used[TICKS_TOTAL] if used[TICKS_TOTAL] else 0
        cpu = used[EXACT_TOTAL]
        return Usage(wall=time.monotonic() - self._started, cpu=cpu, user=cpu * user_share)

    def _read(self, clock: int) -> float:
        # The encoding of clock_getcpuclockid(3), which Python does not wrap.
        return sum(time.clock_gettime(~pid << 3 | clock) for pid in self._pids)


def _members(group: int) -> list[int]:
    members = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(ProcessLookupError):
            if os.getpgid(int(entry.name)) == group:
                members.append(int(entry.name))
    return members
