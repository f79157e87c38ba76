import sys
from argparse import ArgumentParser
from typing import Any

from compilewatch.management.base import DatabaseCommand, printable
from dashboard.units import counted, duration
from ingest.errors import ServiceError
from ingest.github.api.client import Client
from ingest.github.api.credentials import WITHOUT_CREDENTIALS, has_credentials
from ingest.github.api.pacing import time_for
from ingest.github.discover.tracking import DEFAULT_DAYS, check_days
from ingest.github.doctor.cost import Cost
from ingest.github.doctor.probes import Examination
from ingest.models import Quota, Repository
from ingest.schema.records import as_repository_name
from ingest.work import Postponed


class Command(DatabaseCommand):
    help = "Tries each kind of read that sync needs, and says what works, what does not, and what a backfill costs."
    migrates = False  # it stores nothing

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")
        parser.add_argument("--days", type=int, default=DEFAULT_DAYS, help="the backfill's span (default: %(default)s)")

    def handle(self, *args: Any, repo: str, days: int, **options: Any) -> None:
        check_days(days)
        if not has_credentials():
            self.note(f"warning: {WITHOUT_CREDENTIALS}")
        try:
            github = Client(Repository(name=as_repository_name(repo)))
        except Postponed as wait:
            raise ServiceError(str(wait)) from None
        examination, states = Examination(github, days), set()
        for result in examination.results():
            states.add(result.state)
            self.stdout.write(printable(f"{result.state:8} {result.read:15} {result.found}"))
            if result.fix:
                self.stdout.write(f"{'':24} {result.fix}")
        if cost := examination.sample.cost():
            self._show_cost(cost, days, github.pacer.quota)
        if "fails" in states:
            self.stdout.write("\nSync cannot work until what fails is mended.")
            self.stdout.flush()
            sys.exit(1)
        how = "without what is limited" if "limited" in states else "in full"
        self.stdout.write(f"\nSync should work {how}. The bot's writes were not tried.")

    def _show_cost(self, cost: Cost, days: int, quota: Quota) -> None:
        left = f"{quota.remaining:,} of {quota.limit:,} requests are left this hour" if quota.limit else "no limit"
        self.stdout.write(f"\nQuota: {left}.\nA backfill of {counted(days, 'day')} has {counted(cost.runs, 'run')}.")
        for what, requests in (("Job and step times", cost.for_times), ("With logs and artifacts", cost.in_all)):
            seconds = round(time_for(requests, quota).total_seconds())
            takes = duration(seconds) if seconds >= 60 else "under a minute"
            self.stdout.write(f"  {what}: about {counted(requests, 'request')}, in {takes}")
