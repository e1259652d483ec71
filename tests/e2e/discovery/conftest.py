from contextlib import closing

import pytest

from support.dns import ScriptedResolver


@pytest.fixture
def resolver():
    with closing(ScriptedResolver()) as resolver:
        yield resolver


@pytest.fixture
def allow_loopback(io_backend):
    """The arguments that let clients choose a backend on this machine."""
    return [] if io_backend == "envoy" else ["--allow-destination", "127.0.0.0/8"]
