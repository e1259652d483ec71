"""The pytest plugin that chooses the proxy and its I/O back ends."""

import pytest

IO_BACKENDS = ["io_uring", "epoll"]
MORTISE_ONLY = {"differs": "Mortise differs from Envoy here", "plugins": "needs Mortise's plugins"}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mortise")
    group.addoption(
        "--proxy", choices=["mortise", "envoy"], default="mortise", help="the proxy to test"
    )
    group.addoption("--io-backend", choices=IO_BACKENDS, help="test only this I/O back end")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "io_backend" not in metafunc.fixturenames:
        return
    if metafunc.config.getoption("proxy") == "envoy":
        backends = ["envoy"]
    elif chosen := metafunc.config.getoption("io_backend"):
        backends = [chosen]
    else:
        backends = IO_BACKENDS
    metafunc.parametrize("io_backend", backends, scope="session")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("proxy") != "envoy":
        return
    for item in items:
        for marker, reason in MORTISE_ONLY.items():
            if item.get_closest_marker(marker):
                item.add_marker(pytest.mark.skip(reason=reason))
