"""Waiting for conditions. Deadlines only turn a hang into a failure, so they are generous."""

import time
from collections.abc import Callable
from typing import TypeVar

DEADLINE = 20.0
POLL_INTERVAL = 0.005

T = TypeVar("T")


def wait_until(condition: Callable[[], T], what: str, deadline: float = DEADLINE) -> T:
    """Polls until `condition` gives a true value, and returns that value."""
    give_up = time.monotonic() + deadline
    while not (value := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError(f"waited {deadline:g} s for {what}")
        time.sleep(POLL_INTERVAL)
    return value


def wait_until_stalled(progress: Callable[[], int], quiet_polls: int = 30) -> int:
    """Polls until `progress` has started and stopped changing, and returns where it stopped.

    A busy machine can make this return early, which may weaken a test but must not fail it.
    """
    readings: list[int] = []

    def stalled() -> int:
        readings.append(progress())
        return readings[-1] if readings.count(readings[-1]) >= quiet_polls else 0

    return wait_until(stalled, "the transfer to stall")
