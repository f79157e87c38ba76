"""What `report`, `diff` and `upload` share on the command line."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Mapping
from typing import Any

from dashboard.reports.gates import CONDITIONS, Gate, TimeBudget, as_conditions
from dashboard.reports.markdown import to_markdown
from dashboard.reports.report import Report
from dashboard.reports.text import PROSE_LENGTH, one_line
from ingest.errors import InputError
from ingest.schema.results import Json


def add_output_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", dest="as_json", help="print JSON in place of Markdown")
    conditions = f"exit with status 1 on any of these, with commas between: {', '.join(CONDITIONS)}"
    parser.add_argument("--fail-on", type=_argument(as_conditions), action="extend", metavar="LIST", help=conditions)
    budget = "exit with status 1 if a job takes longer, as in 20m or 'build *=1h30m'; may repeat"
    parser.add_argument(
        "--budget", type=_argument(TimeBudget.parse), action="append", metavar="[JOB=]TIME", help=budget
    )


def _argument(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def checked(text: str) -> Any:
        try:
            return parse(text)
        except InputError as error:
            raise ArgumentTypeError(str(error)) from None

    return checked


def gate_of(options: Mapping[str, Any]) -> Gate:
    return Gate(tuple(options["fail_on"] or ()), tuple(options["budget"] or ()))


def render(report: Report, *, as_json: bool) -> str:
    return json.dumps(report.to_json(), indent=1) if as_json else to_markdown(report)


def exit_status(report: Json, gate: Gate) -> int:
    """Says why on stderr."""
    failures = gate.failures(report)
    notes = [f"warning: no job matches the budget for {budget.job}." for budget in gate.unused_budgets(report)]
    for note in notes + [f"The gate fails on {failure}." for failure in failures]:
        print(one_line(note, PROSE_LENGTH), file=sys.stderr)
    return int(bool(failures))
