"""Runs the speed and memory benchmarks and prints a Markdown table. Exits 1 if a goal was missed."""

import argparse
import subprocess
import sys
from importlib import import_module

from benchmarks.harness import print_rows

NAMES = (
    "first_command",
    "ingesting",
    "parsing",
    "traces",
    "detection",
    "pages",
    "backfill",
    "comment_latency",
    "workers",
    "growth",
    "changing_names",
    "small_jobs",
    "plugin_overhead",
    "recording",
    "advice",
)


def main() -> int:
    parser = argparse.ArgumentParser("script/benchmark", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; default: all")
    parser.add_argument("--rows", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    if options.rows:
        return not print_rows(import_module(f"benchmarks.{options.names[0]}").run())
    print("| Work | Result | Goal | Measured |\n|---|---|---|---|", flush=True)
    # A process each, so that none inherits another's settings or memory.
    statuses = [
        subprocess.call([sys.executable, "-m", "benchmarks", "--rows", name]) for name in options.names or NAMES
    ]
    return any(statuses)


if __name__ == "__main__":
    sys.exit(main())
