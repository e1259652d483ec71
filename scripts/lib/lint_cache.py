"""Remembers clean clang-tidy runs by the content of all that they read.

Paths are stored relative to the checkout, so that all checkouts on a machine share the cache.
"""

import hashlib
import json
import os
import time
from functools import cache
from pathlib import Path

from lint_flags import ROOT


class Cache:
    def __init__(self, tool_version: str) -> None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._directory = home / "mortise/clang-tidy"
        self._directory.mkdir(parents=True, exist_ok=True)
        self._tool_version = tool_version
        self._opened = time.time()

    def clean_inputs(self, file: Path, flags: list[str]) -> list[Path] | None:
        """Returns the files that a clean run read, if there was one and none has changed."""
        try:
            digests: dict[str, str] = json.loads(self._entry(file, flags).read_text())
        except (OSError, ValueError):
            return None
        if any(_digest(ROOT / name) != digest for name, digest in digests.items()):
            return None
        return [ROOT / name for name in digests]

    def record_clean(self, file: Path, flags: list[str], inputs: list[Path]) -> None:
        if any(not path.exists() or path.stat().st_mtime >= self._opened for path in inputs):
            return  # Edited meanwhile: what was checked may not be what would be hashed.
        digests = {_portable(str(path)): _digest(path) for path in inputs}
        self._entry(file, flags).write_text(json.dumps(digests))

    def _entry(self, file: Path, flags: list[str]) -> Path:
        configs = [
            _digest(directory / ".clang-tidy")
            for directory in file.parents
            if directory.is_relative_to(ROOT)
        ]
        key = [self._tool_version, *configs, str(file), _digest(file), *flags]
        return self._directory / hashlib.sha256(_portable("\0".join(key)).encode()).hexdigest()


def _portable(text: str) -> str:
    return text.replace(str(ROOT), ".")


@cache
def _digest(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return "missing"
