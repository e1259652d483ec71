"""Configuring access logs and reading them. Proxies should come from `variants`, which flush."""

import json
import uuid
from pathlib import Path
from typing import Any

from support import config
from support.config import Config
from support.rig import Rig
from support.wait import wait_until

TAG = "x-test-tag"


def tag() -> dict[str, str]:
    """A request header by whose value, which is unique, a test finds its own log lines."""
    return {TAG: uuid.uuid4().hex}


def text_format(line: str, **fields: Any) -> Config:
    return {"text_format_source": {"inline_string": line + "\n"}, **fields}


class AccessLog:
    """A file logger. Extra arguments become fields of its AccessLog message."""

    def __init__(self, rig: Rig, log_format: Config | None = None, **fields: Any) -> None:
        self.path: Path = rig.path("access.log")
        formatted = {"log_format": log_format} if log_format else {}
        message = "access_loggers.file.v3.FileAccessLog"
        name = "envoy.access_loggers.file"
        self.config = config.extension(name, message, path=str(self.path), **formatted) | fields

    def lines(self, containing: str = "") -> list[str]:
        """The complete lines so far."""
        text = self.path.read_bytes().decode(errors="replace") if self.path.exists() else ""
        return [line for line in text.split("\n")[:-1] if containing in line]

    def line(self, containing: str) -> str:
        """Waits for the first line with this text."""
        return wait_until(lambda: self.lines(containing), f"{containing!r} in the access log")[0]


class Journal(AccessLog):
    """A JSON log of some format strings, by name, for requests that carry a `tag`."""

    def __init__(self, rig: Rig, columns: Config, **fields: Any) -> None:
        super().__init__(rig, {"json_format": {TAG: f"%REQ({TAG})%", **columns}}, **fields)

    def entries(self, tagged: dict[str, str]) -> list[Any]:
        rows = [json.loads(line) for line in self.lines(tagged[TAG])]
        return [{name: value for name, value in row.items() if name != TAG} for row in rows]

    def entry(self, tagged: dict[str, str]) -> Any:
        return wait_until(lambda: self.entries(tagged), "the request's log entry")[0]
