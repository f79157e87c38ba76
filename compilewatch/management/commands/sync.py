import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from django.db.models import Max, QuerySet

from compilewatch.management.base import DatabaseCommand, printable
from dashboard.units import counted
from ingest.github.api.budget import Budget
from ingest.github.api.credentials import WITHOUT_CREDENTIALS, has_credentials
from ingest.github.discover.tracking import DEFAULT_DAYS
from ingest.github.foreground import Foreground
from ingest.github.progress import ProgressBar
from ingest.github.status import sync_status
from ingest.models import Job, Repository, Run

WARNINGS_SHOWN = 20


class Command(DatabaseCommand):
    help = "Tracks a GitHub repository, and stores and analyses its finished runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")
        parser.add_argument("--days", type=int, default=DEFAULT_DAYS, help="how far back to go (default: %(default)s)")
        parser.add_argument("--comment", action="store_true", help="turn the bot on, and update open pull requests")
        parser.add_argument("--wait", action="store_true", help="sit out long rate limits and outages")
        parser.add_argument("--refresh", action="store_true", help="read stored runs again, as after changing filters")
        parser.add_argument("--max-requests", type=int, metavar="N", help="stop after this many; a later sync goes on")
        parser.add_argument("--max-seconds", type=int, metavar="N", help="stop reading after this long")
        parser.add_argument("--run", type=int, metavar="ID", help="read this run and its baseline before any other")

    def handle(self, *args: Any, repo: str, days: int, comment: bool, wait: bool, **options: Any) -> None:
        bounds = Budget(options["max_requests"], options["max_seconds"])
        if not has_credentials():
            self.note(f"warning: {WITHOUT_CREDENTIALS}")
        last_job = Job.objects.aggregate(pk=Max("pk"))["pk"] or 0
        with closing(ProgressBar(repo, sys.stderr)) as bar:
            foreground = Foreground(bar.show, wait=wait, bounds=bounds)
            repository = foreground.sync(repo, days, refresh=options["refresh"], first_run=options["run"])
        self._summarise(repository, last_job, bounds)
        if comment:
            from dashboard.bot import turn_on

            turn_on(repository)
            foreground.publish(repository)

    def _summarise(self, repository: Repository, last_job: int, bounds: Budget) -> None:
        new_jobs = Job.objects.filter(run__repository=repository, pk__gt=last_job)
        warnings = list(repository.sync_state.warnings.values()) + list(_warnings(new_jobs))
        for warning in warnings[:WARNINGS_SHOWN] if has_credentials() else []:
            self.note(f"warning: {printable(warning)}")
        if len(warnings) > WARNINGS_SHOWN and has_credentials():
            self.note(f"{len(warnings) - WARNINGS_SHOWN:,} more warnings are on the runs' pages.")
        if repository.private and repository.sync_state.private_on_github is False:
            self.note(f"It stays private here. To let anyone see it: compilewatch visibility {repository} public")
        status, new = sync_status(repository), counted(new_jobs.count(), "new job")
        if bounds.is_bounded and status.busy:
            self.note(f"{repository} has {new}. {status.carry_on}")
        else:
            self.note(f"{repository} is up to date: {counted(status.done, 'run')}, {new}.")


def _warnings(jobs: QuerySet[Job]) -> Iterator[str]:
    """Files that merely hold no timings are left to the pages."""
    for number, warnings in Run.objects.filter(pk__in=jobs.values("run")).values_list("number", "warnings"):
        yield from (f"run {number}: {warning}" for warning in warnings)
    for job in jobs.select_related("run", "job_name").iterator():
        yield from (f"run {job.run.number}, {job.name}: {text}" for text in job.warnings if ": skipped: " not in text)
