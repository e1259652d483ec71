"""Measures how long a config of many clusters takes to be ready, and the memory that it takes."""

import json
import re
import time
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from .contenders.base import Contender, Role
from .options import Options
from .processes import START_SECONDS, RunError, server
from .report import table
from .rows import KIB, Row
from .site import LOOPBACK, Site, Workspace, free_port


@dataclass(frozen=True)
class Startup:
    seconds: float
    resident_mib: float
    peak_mib: float


def startup_report(workspace: Workspace, options: Options) -> str:
    row = Row("clusters", "", "h1", "h1", connections=0, clusters=options.clusters)
    lines = []
    for contender in options.contenders:
        if contender.role not in (Role.MORTISE, Role.ENVOY):
            continue
        runs = [_start(contender, row, workspace, options) for _ in range(options.rounds)]
        lines.append(
            [
                f"{options.clusters:,}",
                contender.name,
                f"{median(run.seconds for run in runs):.2f}",
                f"{median(run.resident_mib for run in runs):.0f}",
                f"{median(run.peak_mib for run in runs):.0f}",
            ]
        )
    return table(["Clusters", "Proxy", "Seconds to ready", "Resident MiB", "Peak MiB"], lines)


def _start(contender: Contender, row: Row, workspace: Workspace, options: Options) -> Startup:
    admin_port = free_port()
    admin = {"address": {"socket_address": {"address": LOOPBACK, "port_value": admin_port}}}
    command = contender.command(Site(row, workspace, free_port(), free_port()))
    command += ["--config-yaml", json.dumps({"admin": admin})]
    log = workspace.directory / "proxy.log"
    began = time.monotonic()
    with server(command, core=options.proxy_core, port=admin_port, log=log) as pid:
        while not _is_ready(admin_port):
            if time.monotonic() - began > START_SECONDS:
                raise RunError(f"{contender.name} was not ready within {START_SECONDS} s")
            time.sleep(0.01)
        return Startup(time.monotonic() - began, _mib(pid, "VmRSS"), _mib(pid, "VmHWM"))


def _is_ready(port: int) -> bool:
    with closing(HTTPConnection(LOOPBACK, port, timeout=START_SECONDS)) as admin:
        admin.request("GET", "/ready")
        return admin.getresponse().status == 200


def _mib(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) / KIB
