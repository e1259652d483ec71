"""Formats results as Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

from .contenders.base import Role
from .options import Options
from .rounds import Result
from .rows import Row

Results = dict[Row, list[Result]]


def report(results: Results, options: Options) -> str:
    sections = [_summary(results), _details(results), _conditions(options)]
    return "\n\n".join(section for section in sections if section)


def _summary(results: Results) -> str:
    lines = [
        [row.title, result.contender.name, f"{result.cpu_us:.1f}"]
        + [_ratio(result, row_results, role) for role in (Role.ENVOY, Role.PEER, Role.RELAY)]
        for row, row_results in results.items()
        for result in row_results
        if result.contender.role is Role.MORTISE and result.samples
    ]
    if not lines:
        return ""
    heading = ["Work", "Proxy", "CPU µs", "Against Envoy", "Against best peer", "Against relay"]
    return table(heading, lines) + "\n\n2x means half the CPU time per request."


def _ratio(subject: Result, results: list[Result], role: Role) -> str:
    """Compares with the fastest contender of that role."""
    rivals = [result for result in results if result.contender.role is role and result.samples]
    if not rivals:
        return ""
    best = min(rivals, key=lambda result: result.cpu_us)
    ratio = f"{best.cpu_us / subject.cpu_us:.2f}x"
    return ratio if role is Role.ENVOY else f"{ratio} ({best.contender.name})"


def _details(results: Results) -> str:
    heading = ["Work", "Proxy", "CPU µs", "Range", "User µs", "Requests/s", "Rounds counted"]
    lines = [
        [row.title, result.contender.name, *_figures(result)]
        for row, row_results in results.items()
        for result in row_results
    ]
    return table(heading, lines)


def _figures(result: Result) -> list[str]:
    samples = result.samples
    counted = f"{len(samples)} of {len(samples) + result.failures}"
    if not samples:
        return ["failed", "", "", "", counted]
    times = [sample.cpu_us for sample in samples]
    return [
        f"{result.cpu_us:.1f}",
        f"{min(times):.1f} to {max(times):.1f}",
        f"{median(sample.user_us for sample in samples):.1f}",
        f"{median(sample.rate for sample in samples):,.0f}",
        counted,
    ]


def _conditions(options: Options) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model.group(1) if model else platform.machine()
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    versions = ", ".join(
        f"{contender.name} {version}"
        for contender in options.contenders
        if (version := contender.version())
    )
    return (
        f"- Figures: medians per successful request; {options.rounds} x {options.seconds} s, "
        "each after a warm-up.\n"
        f"- Machine: {processor}, {os.cpu_count()} cores, {system}, Linux {platform.release()}. "
        f"Proxy on core {options.proxy_core}; load and backend on core {options.load_core}.\n"
        f"- Versions: {versions or 'none reported'}."
    )


def table(heading: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    cells = [heading, *lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells)
