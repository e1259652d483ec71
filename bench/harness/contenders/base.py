"""What the harness needs to know of a proxy."""

import re
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar

from ..rows import Row
from ..site import Site


class Role(Enum):
    """A contender's part in the report's ratios."""

    MORTISE = auto()
    ENVOY = auto()
    PEER = auto()
    RELAY = auto()


@dataclass(frozen=True)
class Contender(ABC):
    name: str
    binary: str

    role: ClassVar[Role] = Role.PEER
    version_flag: ClassVar[str] = "--version"

    def supports(self, row: Row) -> bool:
        return row.is_common

    @abstractmethod
    def command(self, site: Site) -> list[str]:
        """Writes a config and returns the command that serves it: one worker, in the foreground."""

    def version(self) -> str | None:
        result = subprocess.run(
            [self.binary, self.version_flag], capture_output=True, text=True, check=False
        )
        match = re.search(r"\d+\.\d+\.\d+", result.stdout + result.stderr)
        return match.group() if match else None
