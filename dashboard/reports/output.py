"""What `report` and `diff` share on the command line."""

import json
from argparse import ArgumentParser

from dashboard.reports.markdown import to_markdown
from dashboard.reports.report import Report


def add_output_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", dest="as_json", help="print JSON in place of Markdown")
    parser.add_argument("--fail-on", choices=["regression"], help="exit with status 1 on this verdict")


def render(report: Report, *, as_json: bool) -> str:
    return json.dumps(report.to_json(), indent=1) if as_json else to_markdown(report)


def exit_status(report: Report, fail_on: str | None) -> int:
    return int(bool(fail_on) and report.blocking)
