"""`compilewatch preview`: the report that a pull request would get, before it is pushed."""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path

from compilewatch.preview.previewing import ALL_UP_TO, Preview
from compilewatch.preview.processes import SideError
from dashboard.reports.output import add_output_arguments, exit_status, gate_of, render
from dashboard.reports.text import prose

SKIP_THIS_COMMIT = 125  # to `git bisect run`


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="compilewatch-") as scratch:
        preview = Preview(options.build, Path(scratch).resolve())
        try:
            report = preview.report(options.against, sample=not options.all)
        except SideError as error:
            print(f"compilewatch: {error}", file=sys.stderr)
            return SKIP_THIS_COMMIT if preview.tree.is_bisecting else 2
    # A report in which nothing was compared has no notes of its own.
    text = "\n\n".join([render(report, as_json=False), *map(prose, [] if report.before else report.notes)])
    print(render(report, as_json=True) if options.as_json else text)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            print(text, file=file)
    return exit_status(report.to_json(), gate_of(vars(options)))


def _parser() -> argparse.ArgumentParser:
    description = "Compiles the units that the working tree's changes reach, before and after, and prints the report."
    parser = argparse.ArgumentParser(prog="compilewatch preview", description=description)
    parser.add_argument("build", metavar="BUILD", type=Path, help="a configured build folder, or a record of a build")
    against = os.environ.get("GITHUB_BASE_REF") or "main"
    parser.add_argument("--against", metavar="REF", default=against, help="default: the pull request's base, or main")
    parser.add_argument("--all", action="store_true", help=f"compile every unit, even if over {ALL_UP_TO} are reached")
    add_output_arguments(parser)
    return parser
