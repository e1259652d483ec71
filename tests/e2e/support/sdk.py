"""Using the SDK as a plugin's author does: from a shell, outside the checkout."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

import pytest

from support.net import Address
from support.program import BUILD_DIR, SANITIZED
from support.rig import Rig
from support.site import Site

BUILD_DEADLINE = 150

# The ports that templates, examples and the tutorial name.
LISTENER_PORT = "10000"
ADMIN_PORT = "9901"

SDK_MARKS = [
    pytest.mark.plugins,
    pytest.mark.skipif(SANITIZED, reason="these plugins and tests are built without sanitizers"),
]


def shell(command: str, directory: Path, env: Mapping[str, str] | None = None) -> str:
    """Runs a command that must succeed, and returns all that it printed."""
    inherited = {name: value for name, value in os.environ.items() if name != "CARGO_TARGET_DIR"}
    result = subprocess.run(
        ["bash", "-ec", command],
        cwd=directory,
        env={**inherited, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=BUILD_DEADLINE,
    )
    assert result.returncode == 0, f"{command}\n{result.stdout}"
    return result.stdout


def install(directory: Path) -> Path:
    """Installs the build and returns its prefix, which has been moved since, as a package is."""
    shell(f"cmake --install '{BUILD_DIR}' --prefix staged && mv staged prefix", directory)
    return directory / "prefix"


def serve_file(rig: Rig, config: Path, plugin_dir: Path) -> Site:
    """Runs a config file, with a free port in place of each one that it names."""
    text = config.read_text()
    port = re.compile(r"(?<=port_value: )\d+")
    addresses: dict[str, Address] = {number: rig.address() for number in port.findall(text)}
    copy = rig.path(config.name)
    copy.write_text(port.sub(lambda number: str(addresses[number[0]].port), text))
    proxy = rig.launch(addresses[ADMIN_PORT], ["-c", copy, "--plugin-dir", plugin_dir], workers=2)
    return Site(proxy, addresses[LISTENER_PORT])
