"""Backend handlers and bodies that follow a script."""

import time
from collections.abc import Iterator

from support.backend import Fault, Handler, echo
from support.message import Received, Response
from support.wait import DEADLINE


def in_turn(*answers: int | Response | Fault) -> Handler:
    """Gives each answer once, a number being a status, and echoes from then on."""
    remaining = iter(answers)

    def handle(request: Received) -> Response | Fault:
        answer = next(remaining, None)
        if isinstance(answer, int):
            return Response(answer, body=b"scripted")
        return answer or echo(request)

    return handle


def trickle(seconds: float = DEADLINE) -> Iterator[bytes]:
    """A body that is never idle for long."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield b"."
        time.sleep(0.01)
