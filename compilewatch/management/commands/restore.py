import sys
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from compilewatch import backups
from compilewatch.management.base import DatabaseCommand
from ingest.errors import InputError
from ingest.models import Repository
from ingest.work import settle


class Command(DatabaseCommand):
    help = "Reads a backup into an installation that has no repositories and no users, on either database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="a path, or - for standard input")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        try:
            with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as source:
                backups.restore(source)
        except (InputError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"{'standard input' if file == '-' else file}: {cause}. Nothing was changed.") from None
        repositories = Repository.objects.all()
        self.note(f"Restored. Repositories: {len(repositories):,}. Users: {User.objects.count():,}.")
        for repository in repositories:
            settle(repository)
