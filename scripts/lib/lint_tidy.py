"""Runs clang-tidy for scripts/lint, two files at a time, skipping those known to be clean."""

import argparse
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from lint_cache import Cache
from lint_flags import Flags, is_abi_header, is_header

JOBS = 2
INCLUDED_FILE = re.compile(r"^\.+ (.*)\n", re.MULTILINE)  # As -H prints it.
TALLY = re.compile(
    r"^(\d+ (warning|error).* generated|Error while processing .*)\.\n", re.MULTILINE
)
FINDING_START = re.compile(r"^(?=\S+:\d+:\d+: (?:error|warning): )", re.MULTILINE)


@dataclass(frozen=True)
class Outcome:
    inputs: list[Path]
    findings: str = ""
    cached: bool = False


class Tidy:
    def __init__(self, binary: str, database: Path) -> None:
        self._binary = binary
        self._flags = Flags(database)
        self._cache = Cache(subprocess.check_output([binary, "--version"], text=True))
        self._printed: set[str] = set()

    def check_all(self, files: list[Path]) -> list[Outcome]:
        outcomes = []
        with ThreadPoolExecutor(JOBS) as pool:
            for outcome in pool.map(self._check, files):
                self._print_new(outcome.findings)
                outcomes.append(outcome)
        return outcomes

    def _check(self, file: Path) -> Outcome:
        flags = self._flags.of(file)
        if inputs := self._cache.clean_inputs(file, flags):
            return Outcome(inputs, cached=True)

        command = [self._binary, "--quiet", str(file), "--", *flags, "-H"]
        result = subprocess.run(command, capture_output=True, errors="replace", check=False)
        inputs = [file, *{Path(name).resolve() for name in INCLUDED_FILE.findall(result.stderr)}]
        if result.returncode == 0:
            self._cache.record_clean(file, flags, inputs)
            return Outcome(inputs)
        findings = result.stdout or TALLY.sub("", INCLUDED_FILE.sub("", result.stderr))
        return Outcome(inputs, findings or f"{file}: clang-tidy exited with {result.returncode}\n")

    def _print_new(self, findings: str) -> None:
        """A finding in a header comes from every file that includes it, and is printed once."""
        for finding in FINDING_START.split(findings):
            headline = finding.partition("\n")[0]
            if headline not in self._printed:
                self._printed.add(headline)
                print(finding, end="", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang-tidy", required=True)
    parser.add_argument("--database", type=Path, required=True)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    files: list[Path] = [file.resolve() for file in arguments.files]
    tidy = Tidy(arguments.clang_tidy, arguments.database)

    # A header is checked through the sources that include it, or alone if none of these does.
    # The ABI's headers are always checked alone, as C: .clang-tidy hides them from C++ sources.
    outcomes = tidy.check_all([file for file in files if not is_header(file)])
    seen = {path for outcome in outcomes for path in outcome.inputs}
    outcomes += tidy.check_all([file for file in files if file not in seen or is_abi_header(file)])

    cached = sum(outcome.cached for outcome in outcomes)
    failed = sum(bool(outcome.findings) for outcome in outcomes)
    print(f"clang-tidy: {len(outcomes)} files, {cached} cached, {failed} with findings")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
