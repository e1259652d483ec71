"""Times one row: every contender in turn, round after round, each in a new process."""

import shlex
import sys
from dataclasses import dataclass, field
from statistics import median

from .backends import backend
from .contenders.base import Contender
from .load import Sample, apply_load, check_one_response
from .meter import Meter
from .options import Options
from .processes import RunError, server
from .rows import Row
from .site import Site, Workspace, free_port


@dataclass
class Result:
    """What one contender did in one row."""

    contender: Contender
    samples: list[Sample] = field(default_factory=list)
    failures: int = 0

    @property
    def cpu_us(self) -> float:
        return median(sample.cpu_us for sample in self.samples)


def time_row(row: Row, workspace: Workspace, options: Options) -> list[Result]:
    results = [Result(contender) for contender in options.contenders if contender.supports(row)]
    with backend(row, workspace, options.load_core) as backend_port:
        for round_index in range(options.rounds):
            first = round_index % len(results)  # So that none always runs first.
            for result in results[first:] + results[:first]:
                label = f"{row.name} {round_index + 1}/{options.rounds} {result.contender.name}"
                site = Site(row, workspace, free_port(), backend_port)
                try:
                    sample = _time_run(result.contender, site, options)
                except (RunError, OSError) as error:
                    result.failures += 1
                    _progress(f"{label}: not counted: {error}")
                else:
                    result.samples.append(sample)
                    _progress(f"{label}: {sample.cpu_us:.1f} µs, {sample.rate:,.0f} requests/s")
    return results


def _time_run(contender: Contender, site: Site, options: Options) -> Sample:
    command = [*options.wrapper, *contender.command(site)]
    log = site.workspace.directory / "proxy.log"
    with server(command, core=options.proxy_core, port=site.port, log=log) as pid:
        check_one_response(site)
        if options.profile:
            _progress(f"pid {pid} is under load for {options.seconds} s: {shlex.join(command)}")
        return apply_load(site, Meter(pid), core=options.load_core, seconds=options.seconds)


def _progress(message: str) -> None:
    print(message, file=sys.stderr)
