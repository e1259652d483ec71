"""Fixtures for every test: the proxy under test, certificates, and rigs that clean up."""

import pytest

from support.certs import Authority
from support.program import Program, io_uring_error
from support.rig import Rig


@pytest.fixture(scope="session")
def program(request, io_backend):
    """Envoy, or Mortise on one I/O back end."""
    if request.config.getoption("proxy") == "envoy":
        return Program.envoy()
    if io_backend == "io_uring" and (error := io_uring_error()):
        pytest.skip(f"this kernel does not allow io_uring: {error}")
    return Program.mortise(io_backend)


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    """The certificate authority that clients, backends and proxies trust."""
    return Authority(tmp_path_factory.mktemp("certs"), "Test CA")


@pytest.fixture(scope="session")
def other_authority(tmp_path_factory):
    """A certificate authority that nobody trusts."""
    return Authority(tmp_path_factory.mktemp("certs"), "Other CA")


@pytest.fixture
def rig(program, authority):
    with Rig(program, authority) as rig:
        yield rig


@pytest.fixture(scope="module")
def shared_rig(program, authority):
    """A rig for proxies that a module's tests share. It judges them after the module's last."""
    with Rig(program, authority) as rig:
        yield rig
