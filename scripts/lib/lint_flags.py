"""Finds the flags with which clang-tidy should parse a file."""

import json
import os
import re
import shlex
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SDK_INCLUDE = ROOT / "sdk/include"
ABI_HEADERS = SDK_INCLUDE / "mortise/abi"

# Of GCC's flags, those that decide how code is parsed or warned about. Clang refuses some others.
PARSING_FLAG = re.compile(r"-[DUIO]|-std=|-W(?![alp],)|-pthread|-f(no-)?(exceptions|rtti)$")
FLAGS_WITH_PATH = ("-I", "-isystem", "-iquote", "-include")
IGNORE_GCC_ONLY = ["-Wno-unknown-warning-option", "-Wno-ignored-gch"]


def is_header(file: Path) -> bool:
    return file.suffix in (".h", ".hpp")


def is_abi_header(file: Path) -> bool:
    return file.is_relative_to(ABI_HEADERS)


class Flags:
    """The build's compile commands, and stand-ins for the files that it does not compile."""

    def __init__(self, database: Path) -> None:
        self._by_source = {
            Path(entry["directory"], entry["file"]).resolve(): _parsing_flags(entry["command"])
            for entry in json.loads(database.read_text())
        }

    def of(self, file: Path) -> list[str]:
        if file in self._by_source:
            return self._by_source[file]
        if file.suffix == ".c" or is_abi_header(file):
            return ["-xc-header" if is_header(file) else "-xc", "-std=c11", f"-I{SDK_INCLUDE}"]
        standalone = ["-std=c++20", f"-I{SDK_INCLUDE}"]
        if not is_header(file):
            return standalone
        # What a header defines is unused only because it is parsed alone.
        return ["-xc++-header", *(self._of_nearest_source(file) or standalone), "-Wno-unused"]

    def _of_nearest_source(self, header: Path) -> list[str]:
        nearest = max(
            (source for source in self._by_source if source.suffix != ".c"),
            key=lambda source: len(os.path.commonpath([source, header])),
            default=None,
        )
        return self._by_source[nearest] if nearest else []


def _parsing_flags(command: str) -> list[str]:
    flags = []
    words = iter(shlex.split(command))
    for word in words:
        if word in FLAGS_WITH_PATH:
            flags += [word, next(words)]
        elif PARSING_FLAG.match(word):
            flags.append(word)
    return flags + IGNORE_GCC_ONLY
