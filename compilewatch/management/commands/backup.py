import signal
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from compilewatch import backups
from compilewatch.backups.schema import applied_migrations
from compilewatch.management.base import DatabaseCommand
from ingest.errors import InputError


class Command(DatabaseCommand):
    help = "Writes everything stored to one file, which `restore` reads. The service may keep running."
    migrates = False  # a backup made just after an upgrade must still suit the earlier version

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="a path, or - for standard output")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        if not applied_migrations():
            raise InputError("nothing is stored here. Are COMPILEWATCH_HOME and DATABASE_URL those of the service?")
        if file != "-":
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that its draft is removed
            backups.save_to_path(Path(file))
            self.note(f"Wrote {file}.")
        elif sys.stdout.isatty():
            raise InputError("standard output is a terminal. Redirect it, or name a file.")
        else:
            backups.save_to_stream(sys.stdout.buffer)
