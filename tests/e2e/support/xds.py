"""Proxies whose configuration is discovered, from a control plane or from files."""

import json
import ssl
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from support import config, resources
from support.certs import peer_names
from support.client import Client, Protocol, connect, fetch
from support.config import Config
from support.control_plane import ControlPlane
from support.message import Received, Request
from support.net import Address, dial
from support.proxy import Proxy
from support.resources import CDS, EDS, LDS, RDS
from support.rig import Rig
from support.wait import DEADLINE, wait_until

AGGREGATED = {"ads": "GRPC", "delta-ads": "DELTA_GRPC"}
SEPARATE = {"grpc": "GRPC", "delta": "DELTA_GRPC"}
STREAMING = [*AGGREGATED, *SEPARATE]


def grpc_source(api_type: str = "GRPC") -> Config:
    """An ApiConfigSource."""
    return {
        "api_type": api_type,
        "transport_api_version": "V3",
        "grpc_services": [{"envoy_grpc": {"cluster_name": "xds"}}],
    }


class Managed(ABC):
    """A proxy, the resources that it is offered, and an address for its listener."""

    proxy: Proxy

    def __init__(self, rig: Rig, name: str = "proxy") -> None:
        self.rig = rig
        self.name = name
        self.address = rig.address()
        self.tls: ssl.SSLContext | None = None  # What requests are sent with.
        self.versions: dict[str, str] = {}
        self._resources: dict[str, dict[str, Config]] = defaultdict(dict)
        self._pushes = 0

    @abstractmethod
    def source(self, kind: str) -> Config:
        """The ConfigSource for a type of resource."""

    @abstractmethod
    def _publish(self, responses: Sequence[Config]) -> None: ...

    def push(self, *changed: Config, remove: Iterable[tuple[str, str]] = ()) -> None:
        """Adds, replaces and removes resources in one step. Other types keep their versions."""
        kinds = set()
        for resource in changed:
            kind, name = resources.identify(resource)
            self._resources[kind][name] = resource
            kinds.add(kind)
        for kind, name in remove:
            del self._resources[kind][name]
            kinds.add(kind)
        self.offer_again(*kinds)

    def push_as(
        self, version: str, *changed: Config, remove: Iterable[tuple[str, str]] = ()
    ) -> None:
        """The same, under a version that has been used before."""
        latest, self._pushes = self._pushes, int(version) - 1
        self.push(*changed, remove=remove)
        self._pushes = latest

    def offer_again(self, *kinds: str) -> None:
        """Gives these types a new version."""
        self._pushes += 1
        self.versions |= dict.fromkeys(kinds, str(self._pushes))
        self._publish([self._response(kind) for kind in kinds])

    def listener(self, tls: Config | None = None, **manager: Any) -> Config:
        """The listener "ingress", which takes the routes named "routes"."""
        return resources.listener(self.address, resources.rds_hcm(self.source(RDS), **manager), tls)

    def cluster(self, **fields: Any) -> Config:
        """An EDS cluster, named "backend" by default."""
        return resources.eds_cluster(self.source(EDS), **fields)

    def push_site(self, *hosts: Address) -> None:
        """Offers a listener, routes, a cluster and its endpoints."""
        self.push(self.listener(), resources.routes(), self.cluster(), resources.endpoints(*hosts))

    def bootstrap(self, admin: Address) -> Config:
        return config.bootstrap(admin, [], []) | {
            "node": {"id": self.name, "cluster": "tests"},
            "dynamic_resources": {"cds_config": self.source(CDS), "lds_config": self.source(LDS)},
        }

    def start(
        self, more: Config | None = None, args: Sequence[str | Path] = (), **launch: Any
    ) -> Proxy:
        """Starts the proxy. `more` is merged into its bootstrap, where None unsets a field."""
        admin = self.rig.address()
        path = self.rig.write_config(_merged(self.bootstrap(admin), more or {}))
        self.proxy = self.rig.launch(admin, ["-c", path, *args], **launch)
        return self.proxy

    def connect(self, protocol: Protocol = "h1") -> Client:
        return self.rig.enter_context(closing(connect(self.address, protocol, self.tls)))

    def get(self, path: str = "/", **fields: Any) -> Received:
        return fetch(self.address, Request(path=path, **fields), tls=self.tls)

    def wait_for(self, wanted: str | int, path: str = "/", deadline: float = DEADLINE) -> None:
        """Waits until a request is answered with this body or status."""

        def answered() -> bool:
            with suppress(OSError):
                response = self.get(path)
                return wanted in (response.text, response.status)
            return False

        wait_until(answered, f"the answer {wanted!r} to {path}", deadline)

    def wait_for_certificate(self, name: str) -> None:
        def presented() -> bool:
            with suppress(ConnectionError), dial(self.address, self.tls) as sock:
                assert isinstance(sock, ssl.SSLSocket)
                return name in peer_names(sock)
            return False

        wait_until(presented, f"the certificate of {name}")

    def warming(self) -> dict[tuple[str, str], Any]:
        """What each warming resource awaits, by kind and name."""
        listing = json.loads(self.proxy.admin("/warming").body)["warming"]
        return {(entry["kind"], entry["name"]): entry["awaits"] for entry in listing}

    def dump(self, section: str, query: str = "") -> Any:
        """A section of /config_dump, such as "Clusters", or None."""
        sections = json.loads(self.proxy.admin(f"/config_dump{query}").body)["configs"]
        return next((s for s in sections if s["@type"].endswith(f".{section}ConfigDump")), None)

    def _response(self, kind: str) -> Config:
        offered = list(self._resources[kind].values())
        return {"type_url": kind, "version_info": self.versions[kind], "resources": offered}


class Node(Managed):
    """A client of a control plane. `transport` is one of STREAMING, or "rest"."""

    def __init__(
        self,
        rig: Rig,
        transport: str = "ads",
        plane: ControlPlane | None = None,
        name: str = "proxy",
    ) -> None:
        super().__init__(rig, name)
        self.transport = transport
        self.plane = plane or ControlPlane(rig)
        self.plane_tls: Config | None = None

    def source(self, kind: str) -> Config:
        if self.transport in AGGREGATED:
            return {"resource_api_version": "V3", "ads": {}}
        if self.transport in SEPARATE:
            api = grpc_source(SEPARATE[self.transport])
        else:
            api = {
                "api_type": "REST",
                "transport_api_version": "V3",
                "cluster_names": ["xds"],
                "refresh_delay": "0.05s",
                "request_timeout": "10s",
            }
        return {"resource_api_version": "V3", "api_config_source": api}

    def bootstrap(self, admin: Address) -> Config:
        bootstrap = super().bootstrap(admin)
        if self.transport == "rest":
            server = config.cluster(self.plane.http, name="xds")
        else:
            http = config.speaks("h2")
            server = config.cluster(self.plane.grpc, name="xds", http=http, tls=self.plane_tls)
        bootstrap["static_resources"]["clusters"].append(server)
        if self.transport in AGGREGATED:
            bootstrap["dynamic_resources"]["ads_config"] = grpc_source(AGGREGATED[self.transport])
        return bootstrap

    def restore(self) -> None:
        """Gives a restarted control plane the resources and versions that it had."""
        self._publish([self._response(kind) for kind in self.versions])

    def requests(self, kind: str) -> list[Any]:
        return [sent for sent in self.plane.log("request", self.name) if sent["type_url"] == kind]

    def subscribed(self, kind: str) -> set[str]:
        """The names that the proxy is asking for now, on one stream."""
        names: set[str] = set()
        for request in self.requests(kind):
            if "delta" in self.transport:
                names |= set(request.get("resource_names_subscribe", []))
                names -= set(request.get("resource_names_unsubscribe", []))
            else:
                names = set(request.get("resource_names", []))
        return names

    def reply(self, kind: str) -> Any:
        """Waits for the request that answers the latest version of a type."""

        def answer() -> Any:
            offers = {
                (response["stream"], response["nonce"])
                for response in self.plane.log("response", self.name)
                if (response["type_url"], response.get("version_info")) == (kind, version)
            }
            replies = self.requests(kind)
            return next((r for r in replies if (r["stream"], r.get("response_nonce")) in offers), 0)

        version = self.versions[kind]
        return wait_until(answer, f"the reply to version {version} of {kind}")

    def accepted(self, kind: str) -> None:
        reply = self.reply(kind)
        assert "error_detail" not in reply, reply["error_detail"]

    def rejected(self, kind: str) -> str:
        """Waits for a NACK, and returns its message."""
        reply = self.reply(kind)
        assert "error_detail" in reply, "the update was accepted"
        return str(reply["error_detail"]["message"])

    def _publish(self, responses: Sequence[Config]) -> None:
        self.plane.put(f"/snapshot/{self.name}", responses)


class Volume:
    """A directory that is updated as Kubernetes does it: by swapping the link `..data`."""

    def __init__(self, rig: Rig) -> None:
        self.path = rig.path("volume")
        self.path.mkdir()
        self._files: dict[str, str] = {}
        self._generation = 0

    def write(self, files: dict[str, str]) -> None:
        self._files |= files
        self._generation += 1
        data = self.path / f"..{self._generation}"
        data.mkdir()
        for name, text in self._files.items():
            (data / name).write_text(text)
            if not (self.path / name).is_symlink():
                (self.path / name).symlink_to(f"..data/{name}")
        (self.path / "..data_tmp").symlink_to(data.name)
        (self.path / "..data_tmp").rename(self.path / "..data")


class Files(Managed):
    """Each type of resource is in a watched file, which is replaced by a rename or in a Volume."""

    def __init__(self, rig: Rig, in_volume: bool = False) -> None:
        super().__init__(rig)
        self._volume = Volume(rig) if in_volume else None
        self._directory = self._volume.path if self._volume else rig.directory

    def file(self, kind: str) -> Path:
        return self._directory / f"{kind.rpartition('.')[2]}.json"

    def source(self, kind: str) -> Config:
        watched = {"watched_directory": {"path": str(self._directory)}} if self._volume else {}
        path = {"path": str(self.file(kind)), **watched}
        return {"resource_api_version": "V3", "path_config_source": path}

    def write(self, texts: dict[str, str]) -> None:
        """Replaces the files of these types."""
        if self._volume:
            self._volume.write({self.file(kind).name: text for kind, text in texts.items()})
            return
        for kind, text in texts.items():
            partial = self.rig.path("partial")
            partial.write_text(text)
            partial.rename(self.file(kind))

    def _publish(self, responses: Sequence[Config]) -> None:
        self.write({response["type_url"]: json.dumps(response) for response in responses})


def _merged(base: Any, more: Any) -> Any:
    if isinstance(base, dict) and more is not None:
        return base | {key: _merged(base.get(key), value) for key, value in more.items()}
    return base + more if isinstance(base, list) else more
