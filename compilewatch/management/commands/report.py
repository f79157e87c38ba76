import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from compilewatch.management.base import DatabaseCommand
from dashboard.pins.setting import lift_expired
from dashboard.reports import pull_report
from dashboard.reports.output import add_output_arguments, exit_status, gate_of, render
from ingest.errors import InputError
from ingest.models import Repository
from ingest.work import settle


class Command(DatabaseCommand):
    help = "Prints a pull request's report, as the bot's comment has it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")
        parser.add_argument("--pull", type=int, required=True, metavar="N", help="the pull request's number")
        parser.add_argument("--html", type=Path, metavar="FILE", help="also write its page, as one offline file")
        add_output_arguments(parser)

    def handle(self, *args: Any, repo: str, pull: int, as_json: bool, **options: Any) -> None:
        repository = Repository.objects.named(repo)
        if not repository.runs.filter(pull=pull).exists() and not repository.pulls.filter(number=pull).exists():
            raise InputError(f"{repository} has no run of pull request {pull}. Add one with `sync` or `ingest --pull`.")
        lift_expired(repository.pins.all())
        settle(repository)  # There may be no worker to notice that, or to judge what a killed command stored.
        if options["html"]:
            _write_page(repository, pull, options["html"])
        report = pull_report(repository, pull)
        self.stdout.write(render(report, as_json=as_json))
        if status := exit_status(report.to_json(), gate_of(options)):
            self.stdout.flush()
            sys.exit(status)


def _write_page(repository: Repository, pull: int, path: Path) -> None:
    from dashboard.views.offline import pull_page_file  # Views are slow to import.

    try:
        path.write_text(pull_page_file(repository, pull), "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from None
