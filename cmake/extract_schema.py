"""Writes Envoy's schema as one FileDescriptorSet, from the pinned xds-protos wheel.

Each generated module in the wheel holds its file's serialized descriptor as a bytes literal.
The modules are parsed, never run.
"""

import ast
import subprocess
import sys
import tempfile
import venv
import zipfile
from collections.abc import Iterator
from pathlib import Path

REQUIREMENTS = Path(__file__).with_name("schema-requirements.txt")
FILE_FIELD_TAG = b"\x0a"  # FileDescriptorSet.file: field 1, length-delimited.


def download_wheel(directory: Path) -> Path:
    venv.create(directory / "venv", with_pip=True)
    pip = [str(directory / "venv/bin/pip"), "download", "--quiet", "--disable-pip-version-check"]
    options = ["--no-deps", "--require-hashes", "--dest", str(directory), "-r", str(REQUIREMENTS)]
    subprocess.run([*pip, *options], check=True)
    return next(directory.glob("*.whl"))


def descriptors_in(module: bytes) -> Iterator[bytes]:
    for node in ast.walk(ast.parse(module)):
        match node:
            case ast.Call(
                func=ast.Attribute(attr="AddSerializedFile"),
                args=[ast.Constant(value=bytes() as descriptor)],
            ):
                yield descriptor


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def main(output: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        zipfile.ZipFile(download_wheel(Path(directory))) as wheel,
    ):
        modules = sorted(name for name in wheel.namelist() if name.endswith("_pb2.py"))
        files = dict.fromkeys(file for name in modules for file in descriptors_in(wheel.read(name)))
    output.write_bytes(b"".join(FILE_FIELD_TAG + varint(len(file)) + file for file in files))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
