import json
from argparse import ArgumentParser
from typing import Any

from compilewatch.management.base import DatabaseCommand
from ingest.models import Repository
from ingest.schema.history_file import export_history


class Command(DatabaseCommand):
    help = "Prints a repository's history as JSON Lines, a job a line."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")

    def handle(self, *args: Any, repo: str, **options: Any) -> None:
        for record in export_history(Repository.objects.named(repo)):
            self.stdout.write(json.dumps(record.to_json(), separators=(",", ":")))
