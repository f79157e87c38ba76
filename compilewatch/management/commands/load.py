import sys
import tempfile
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO, cast

from compilewatch.management.base import DatabaseCommand
from dashboard.units import counted
from ingest.errors import InputError, ServiceError
from ingest.formats.files.packing import SNIFF_BYTES, packing_of
from ingest.schema.history_file import load_history, within_line_limit
from ingest.work import settle


class Command(DatabaseCommand):
    help = "Stores a history from JSON Lines, as `export` writes it, and analyses it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="a path, or - for standard input")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        try:
            with _rereadable(file) as stream:
                if packing := packing_of(stream.read(SNIFF_BYTES)):
                    raise InputError(f"this is a {packing} file. Unpack it first")
                stream.seek(0)
                counts = load_history(stream)
        except InputError as error:
            raise InputError(f"{'standard input' if file == '-' else file}: {error}. Nothing was stored.") from None
        for repository, count in counts.items():
            settle(repository)
            self.note(f"Stored {counted(count, 'job')} of {repository}.")


def _rereadable(name: str) -> BinaryIO:
    """A copy, since the input may be a pipe and is read twice."""
    try:
        opened = nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(error.strerror) from None
    try:
        with opened as source:
            copy = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
            copy.writelines(within_line_limit(source))
            copy.seek(0)
    except OSError as error:
        folder = tempfile.gettempdir()
        raise ServiceError(f"cannot copy the input to {folder}: {error.strerror}. Nothing was stored.") from None
    return cast(BinaryIO, copy)
