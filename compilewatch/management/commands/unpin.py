from argparse import ArgumentParser
from typing import Any

from compilewatch.management.base import DatabaseCommand
from dashboard.pins import setting
from dashboard.units import counted
from ingest.models import Repository
from ingest.work import settle


class Command(DatabaseCommand):
    help = "Lifts the pinned baseline, and brings reports up to date. The record of the pin is kept."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")
        parser.add_argument("--branch", default="", help="lift the pin of this branch")
        parser.add_argument("--job", metavar="NAME", help="lift the pin of this job")
        parser.add_argument("--all", action="store_true", dest="every", help="lift every pin of the repository")

    def handle(self, *args: Any, repo: str, branch: str, job: str | None, every: bool, **options: Any) -> None:
        repository = Repository.objects.named(repo)
        stream = setting.find_stream(repository, job) if job else None
        pins = repository.pins.all()
        lifted = setting.lift_expired(pins)
        lifted += setting.lift(pins if every else pins.filter(branch=branch, stream=stream))
        settle(repository)
        self.note(f"Lifted {counted(lifted, 'pin')}." if lifted else "There was no such pin to lift.")
        if left := repository.pins.active().count():
            self.note(f"Still in force: {counted(left, 'other pin')}. `unpin --all` lifts every one.")
