from argparse import ArgumentParser
from collections import Counter
from typing import Any

from django.conf import settings

from compilewatch.management.base import DatabaseCommand
from dashboard import retention
from dashboard.units import counted
from ingest.errors import InputError
from ingest.models import Repository


class Command(DatabaseCommand):
    help = "Thins old detail now. With COMPILEWATCH_RETENTION_DAYS set, `serve` does so once a day."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", nargs="?", metavar="OWNER/REPO", help="default: all")
        parser.add_argument("--days", type=int, help="keep all detail this long; default: COMPILEWATCH_RETENTION_DAYS")
        parser.add_argument("--dry-run", action="store_true", help="only count")

    def handle(self, *args: Any, repo: str | None, days: int | None, dry_run: bool, **options: Any) -> None:
        if days is not None and days < 1:
            raise InputError("--days must be 1 or more.")
        chosen = [Repository.objects.named(repo)] if repo else list(Repository.objects.all())
        if not dry_run:
            retention.forget_expired()
        cutoff = retention.cutoff_for(days or settings.RETENTION_DAYS)
        if cutoff is None:
            self.note("Everything is kept. To thin old detail, give --days or set COMPILEWATCH_RETENTION_DAYS.")
            return
        if not dry_run:
            retention.forget_seen_runs(chosen, cutoff)
        jobs: Counter[str] = Counter()
        for stream in retention.streams_with_old_detail(cutoff).filter(repository__in=chosen):
            if dry_run:
                jobs[stream.repository.name] += len(retention.Plan(stream, cutoff).jobs)
                continue
            while count := retention.thin_batch(stream, cutoff):
                jobs[stream.repository.name] += count
        for name, count in sorted((+jobs).items()):
            self.stdout.write(f"{name}: {'would thin' if dry_run else 'thinned'} {counted(count, 'job')}")
        if not jobs.total():
            self.note("Nothing to thin.")
