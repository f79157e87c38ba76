"""What can be said of a job that is handed in: the options of `ingest` and `upload`, and the API's fields.

They are only described here. `records` checks them.
"""

from argparse import ArgumentParser
from typing import NamedTuple

from ingest import limits


class Option(NamedTuple):
    help: str
    type: type = str
    most: int | None = limits.MAX_TITLE_CHARS  # characters, or the largest number


_ID = 2**63 - 1

OPTIONS = {
    "sha": Option("The commit that was built."),
    "job": Option("The job's name."),
    "branch": Option("Default: the repository's default branch."),
    "workflow": Option("The pipeline's name."),
    "run": Option("CI's number for the run. Jobs that share it form one run.", int, _ID),
    "attempt": Option("Default: 1.", int, 100_000),
    "event": Option("What started it. Only push and schedule make a branch's history. Default: push.", most=60),
    "pull": Option("The pull request's number.", int, _ID),
    "base_sha": Option("The base branch's commit that the pull request was built on."),
    "base_branch": Option("The branch that the pull request goes into."),
    "message": Option("The commit's message. Its first line is kept.", most=None),
    "changed_files": Option("What the push or pull request changed, a path a line.", most=None),
    "url": Option("The job's page in your CI.", most=limits.MAX_URL_CHARS),
    "started": Option("When the job started, in ISO 8601. Default: when it is stored."),
    "seconds": Option("The job's wall time.", float, limits.MAX_SECONDS),
    "conclusion": Option("How the job ended: success, failure, cancelled or timed_out.", most=60),
    "runner": Option("The machine's label."),
}
REQUIRED = ("sha", "job")


def add_job_options(parser: ArgumentParser, required: tuple[str, ...] = ()) -> None:
    for name, option in OPTIONS.items():
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, type=option.type, required=name in required, help=option.help)
