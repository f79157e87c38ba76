from argparse import ArgumentParser
from typing import Any

from compilewatch.management.base import DatabaseCommand
from dashboard.models import Pin
from dashboard.pins import setting
from dashboard.pins.warnings import warnings_for
from ingest.models import Repository
from ingest.work import settle


class Command(DatabaseCommand):
    help = "Pins a commit's latest run as the baseline, and brings reports up to date."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")
        parser.add_argument("sha", metavar="SHA", help="a measured commit; its first characters will do")
        parser.add_argument("--note", default="", metavar="TEXT", help="why; reports show it")
        parser.add_argument("--branch", default="", help="only for this branch and the pull requests into it")
        parser.add_argument("--job", metavar="NAME", help="only for this job")
        parser.add_argument("--expires", metavar="WHEN", help="ISO 8601; default: never")

    def handle(self, *args: Any, repo: str, sha: str, job: str | None, expires: str | None, **options: Any) -> None:
        repository = Repository.objects.named(repo)
        stream = setting.find_stream(repository, job) if job else None
        pin = Pin(
            run=setting.find_run(repository, sha, stream),
            stream=stream,
            branch=setting.find_branch(repository, options["branch"]),
            note=options["note"],
            expires_at=setting.as_expiry(expires) if expires else None,
        )
        replaced = setting.set_pin(pin)
        for warning in warnings_for(pin.run, stream):
            self.note(f"warning: {warning}")
        settle(repository)
        self.note(f"Pinned {pin}.")
        for old in replaced:
            self.note(f"It replaces {old.description}.")
