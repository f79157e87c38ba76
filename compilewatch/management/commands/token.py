from argparse import ArgumentParser
from typing import Any

from compilewatch.management.base import DatabaseCommand
from ingest.models import Repository, Token
from ingest.schema.records import as_repository_name
from ingest.schema.validation import as_text


class Command(DatabaseCommand):
    help = "Prints a new API token for a repository. It is shown only once; revoke it in the admin."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")
        parser.add_argument("--name", default="", help="who uses it, to tell tokens apart in the admin")

    def handle(self, *args: Any, repo: str, name: str, **options: Any) -> None:
        name = as_text(name, "--name", limit=100)
        if not Repository.objects.called(as_repository_name(repo)).exists():
            self.note(f"{repo} was not known here. It is added as a private repository that works on uploads.")
        self.stdout.write(Token(repository=Repository.objects.ensure(repo), name=name).issue())
