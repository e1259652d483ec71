"""Times the chosen rows and prints the report. Exits with 1 if any run did not count."""

import os
import resource
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from .options import parse_options
from .processes import RunError
from .report import report
from .rounds import time_row
from .site import Workspace
from .startup import startup_report


def main() -> int:
    options = parse_options()
    os.sched_setaffinity(0, {options.load_core})
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # The servers are in sessions of their own, so they stop only if this process unwinds.
    for stop_signal in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, signal.default_int_handler)

    with TemporaryDirectory(prefix="mortise-bench-") as directory:
        workspace = Workspace(Path(directory))
        if options.clusters:
            print(startup_report(workspace, options))
            return 0
        workspace.make_certificate()
        results = {row: time_row(row, workspace, options) for row in options.rows}
    print(report(results, options))
    return int(any(result.failures for row in results.values() for result in row))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except RunError as error:
        sys.exit(f"bench/run: a server failed: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
