from argparse import ArgumentParser
from typing import Any

from compilewatch.management.base import DatabaseCommand
from ingest.models import Repository


class Command(DatabaseCommand):
    help = "Makes a repository's pages public or private here, or prints which they are. GitHub is not changed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")
        parser.add_argument("choice", nargs="?", choices=["public", "private"], help="public needs no login")

    def handle(self, *args: Any, repo: str, choice: str | None, **options: Any) -> None:
        repository = Repository.objects.named(repo)
        if choice:
            repository.choose_privacy(private=choice == "private")
        self.stdout.write("private" if repository.private else "public")
