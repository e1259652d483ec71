"""What the proxy says when a plugin brings it down."""

import re
import resource
import signal

import pytest

from support import config
from support.plugins import PluginDirectory, http_filter, marker
from support.proxy import Proxy
from support.site import Site
from support.wait import DEADLINE

pytestmark = pytest.mark.plugins


@pytest.fixture
def directory(rig):
    return PluginDirectory(rig, marker=marker(), bystander=marker(name="bystander"))


@pytest.fixture
def site(rig, directory):
    """Its proxy is not the rig's, since the rig expects a clean exit."""
    admin = rig.address()
    address = rig.address()
    manager = config.hcm(config.direct("ok"), filters=[http_filter("marker"), config.router()])
    listener = config.listener(address, config.chain(manager))
    path = rig.write_config(config.bootstrap(admin, [listener], []))
    command = [*rig.program.command, "--concurrency", "1", "-c", path, *directory.args]
    proxy = Proxy(command, admin, rig.path("proxy.log"))
    rig.callback(proxy.stop)
    resource.prlimit(proxy.process.pid, resource.RLIMIT_CORE, (0, 0))
    proxy.wait_until_ready()
    return Site(proxy, address)


@pytest.mark.parametrize(
    ("order", "cause"),
    [("segfault", signal.SIGSEGV), ("overflow", signal.SIGSEGV), ("abort", signal.SIGABRT)],
)
def test_the_report_names_the_plugin_and_its_generation(site, directory, order, cause):
    site.proxy.reload("force")

    with pytest.raises(ConnectionError):
        site.get(headers={"x-order": order})

    assert site.proxy.process.wait(DEADLINE) == -cause
    culprit = f"plugin marker generation 2 ({directory.file('marker')})"
    report = site.proxy.log.partition("mortise: crashed")[2]
    assert report.startswith(f" ({signal.strsignal(cause)}) in {culprit}\nStack trace")
    assert re.search(rf"^  {re.escape(culprit)} \+0x[0-9a-f]+", report, re.MULTILINE)
    assert "bystander" not in report
