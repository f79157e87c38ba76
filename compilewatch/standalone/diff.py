"""`compilewatch diff`: the report for two files or folders, with no database."""

import argparse
import sys
from pathlib import Path

from dashboard.reports.output import add_output_arguments, exit_status, gate_of, render
from dashboard.reports.text import PROSE_LENGTH, one_line
from ingest.formats import read_paths


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    before, after = (read_paths([path], options.job, job_must_exist=True) for path in (options.before, options.after))
    for warning in before.warnings + after.warnings:
        print(f"warning: {one_line(warning, PROSE_LENGTH)}", file=sys.stderr)
    from dashboard.findings.two_results import diff_report  # numpy: a mistyped path should not wait for it

    report = diff_report(before, after, options.after.name)
    print(render(report, as_json=options.as_json))
    return exit_status(report.to_json(), gate_of(vars(options)))


def _parser() -> argparse.ArgumentParser:
    description = "Compares two reports, logs, folders or archives. Nothing is stored."
    parser = argparse.ArgumentParser(prog="compilewatch diff", description=description)
    parser.add_argument("before", metavar="BEFORE", type=Path)
    parser.add_argument("after", metavar="AFTER", type=Path)
    parser.add_argument("--job", metavar="NAME", help="the job to read, in the logs of whole runs")
    add_output_arguments(parser)
    return parser
