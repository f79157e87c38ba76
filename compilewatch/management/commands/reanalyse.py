from argparse import ArgumentParser
from typing import Any

from compilewatch.management.base import DatabaseCommand
from dashboard.findings.scheduling import reanalyse
from ingest.models import Repository
from ingest.work import settle


class Command(DatabaseCommand):
    help = "Judges a repository's whole history again, as after an upgrade. Findings keep their ids and triage."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")

    def handle(self, *args: Any, repo: str, **options: Any) -> None:
        repository = Repository.objects.named(repo)
        reanalyse(repository)
        settle(repository)
        self.note(f"The findings of {repository} are up to date.")
