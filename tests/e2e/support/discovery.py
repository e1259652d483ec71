"""What the tests of cluster types share."""

import re
from typing import Any

from support import config
from support.config import Config
from support.load import Load
from support.message import Request
from support.plugins import actions, wait_until_drained
from support.proxy import Proxy
from support.site import Site
from support.wait import wait_until

# One 5xx ejects an endpoint for the rest of a test.
EJECTION = {"consecutive_5xx": 1, "base_ejection_time": "300s", "max_ejection_percent": 100}


def custom_cluster(kind: str, message: str, own: Config, /, **fields: Any) -> Config:
    """A cluster named "backend" whose type is an extension that picks its own endpoints."""
    return {
        "name": "backend",
        "connect_timeout": "10s",
        "lb_policy": "CLUSTER_PROVIDED",
        "cluster_type": config.extension(kind, message, **own),
        **fields,
    }


def hosts(proxy: Proxy, cluster: str = "backend") -> dict[str, str]:
    """The health flags of each of a cluster's addresses."""
    pattern = rf"^{cluster}::(\S+)::health_flags::(\S+)$"
    return dict(re.findall(pattern, proxy.admin("/clusters").text, re.MULTILINE))


def wait_for_hosts(proxy: Proxy, *addresses: object) -> None:
    wanted = set(map(str, addresses))
    wait_until(lambda: hosts(proxy).keys() == wanted, f"the hosts {wanted}")


def reload(proxy: Proxy, plugin: str) -> None:
    assert plugin in actions(proxy.reload(f"name={plugin}&force"))


def reload_under_load(site: Site, plugin: str, request: Request | None = None) -> None:
    """Reloads a plugin several times. No request may fail, and the old code must unload."""
    sent = request or Request("GET", "/")
    with Load(site, http1=1, http2=1, streams=2, make_request=lambda _: sent) as load:
        for _ in range(3):
            load.advance()
            reload(site.proxy, plugin)
        load.advance()
    assert not load.failures
    wait_until_drained(site.proxy)
