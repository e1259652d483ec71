"""The plugins in tests/plugins, directories to drop them in, and proxies that use them."""

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from support import config
from support.config import Config
from support.program import BUILD_DIR
from support.proxy import Proxy
from support.rig import Rig
from support.site import Site
from support.wait import wait_until

TRAIT_SIZE = 32
TRAITS_SIGNATURE = b"the marker's traits follow"


def built(name: str) -> bytes:
    return (BUILD_DIR / f"tests/plugins/{name}.so").read_bytes()


def marker(version: str = "v1", name: str = "marker", provides: str = "", fault: str = "") -> bytes:
    """A variant of marker.c, made by overwriting its `traits`."""
    image = built("marker")
    traits = [name, version, provides or f"test.{name}", fault]
    patch = b"".join(trait.encode().ljust(TRAIT_SIZE, b"\0") for trait in traits)
    start = image.index(TRAITS_SIGNATURE) + TRAIT_SIZE
    return image[:start] + patch + image[start + len(patch) :]


def typed(kind: str, /, **fields: Any) -> Config:
    return {"@type": f"type.googleapis.com/test.{kind}", **fields}


def http_filter(kind: str, called: str = "", /, **fields: Any) -> Config:
    return {"name": called or kind, "typed_config": typed(kind, **fields)}


class PluginDirectory:
    def __init__(self, rig: Rig, **images: bytes) -> None:
        self.path = rig.path("plugins")
        self.path.mkdir(0o755)
        self.args: list[str | Path] = ["--plugin-dir", self.path]
        for name, image in images.items():
            self.put(name, image)

    def file(self, name: str) -> Path:
        return self.path / f"{name}.so"

    def put(self, name: str, image: bytes) -> Path:
        """Creates or replaces a file in one step."""
        partial = self.path / ".partial"
        partial.write_bytes(image)
        partial.chmod(0o644)
        return partial.rename(self.file(name))


def serve(
    rig: Rig,
    manager: Config,
    clusters: Sequence[Config],
    listener: Config,
    **launch: Any,
) -> Site:
    """Like `Rig.serve`, with more fields for the listener."""
    address = rig.address()
    proxy = rig.proxy(
        [config.listener(address, config.chain(manager), **listener)], clusters, **launch
    )
    return rig.enter_context(closing(Site(proxy, address)))


def marked_site(rig: Rig, directory: PluginDirectory, *args: str, **launch: Any) -> Site:
    """A site whose one filter is the marker."""
    filters = [http_filter("marker", sign_body=False), config.router()]
    return rig.site(config.hcm(filters=filters), args=[*directory.args, *args], **launch)


def version(site: Site, name: str = "marker") -> str:
    """The version of the marker that serves a request now."""
    response = site.get()
    assert response.status == 200
    return response.headers[name]


def post(proxy: Proxy, target: str) -> tuple[int, Any]:
    """The status and the JSON that a command under /plugins/ is answered with."""
    response = proxy.admin(f"/plugins/{target}", "POST")
    return response.status, json.loads(response.body)


def actions(answer: Any) -> dict[str, str]:
    return {change["name"]: change["action"] for change in answer["changed"]}


def wait_until_drained(proxy: Proxy) -> None:
    def drained() -> bool:
        return all(len(plugin["generations"]) == 1 for plugin in proxy.plugins().values())

    wait_until(drained, "old generations to unload")
