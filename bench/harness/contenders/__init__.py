"""The proxies that are timed. To add one, subclass Contender and list it here."""

from pathlib import Path

from .base import Contender
from .envoy import Envoy, Mortise
from .h2o import H2o
from .haproxy import Haproxy
from .nghttpx import Nghttpx
from .nginx import Nginx
from .relay import Relay


def all_contenders(*, build_dir: Path, envoy: str, nginx: str) -> list[Contender]:
    mortise = str(build_dir / "bin/mortise")
    relay = str(build_dir / "bin/relay")
    return [
        Mortise("mortise", mortise),
        Mortise("mortise-epoll", mortise, flags=("--io-backend", "epoll")),
        Envoy("envoy", envoy),
        Haproxy("haproxy", "haproxy"),
        Nginx("nginx", nginx),
        H2o("h2o", "h2o"),
        Nghttpx("nghttpx", "nghttpx"),
        Relay("relay", relay, io_backend="io_uring"),
        Relay("relay-epoll", relay, io_backend="epoll"),
    ]
