"""The backup file. Every later version must open it, so change it only by adding, or under a new VERSION.

It is gzipped JSON Lines. Objects give the structure, and each array is a row of the table named last:

    {"format": "compilewatch-backup", "version": 1, "made_at": "…", "migrations": [["auth", "0001_initial"], …]}
    {"table": "auth_group", "columns": ["id", "name"]}
    [1, "developers"]
    {"end": true, "tables": 1, "rows": 1}
"""

import base64
import gzip
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, BinaryIO
from uuid import UUID

from django.utils import timezone
from django.utils.duration import duration_iso_string

from compilewatch.database import Migration
from ingest.errors import InputError

FORMAT, VERSION = "compilewatch-backup", 1
_MAX_HEADER_BYTES = 2**20


@dataclass
class Table:
    name: str
    columns: list[str]
    rows: Iterable[Sequence[Any]]


def write(target: BinaryIO, migrations: Iterable[Migration], tables: Iterable[Table]) -> None:
    encode = json.JSONEncoder(separators=(",", ":"), default=_as_text).encode
    # Most bytes are measurements, which are compressed already.
    with gzip.GzipFile("", "wb", compresslevel=1, fileobj=target) as packed:
        for line in _lines(migrations, tables):
            packed.write(f"{encode(line)}\n".encode())


def _lines(migrations: Iterable[Migration], tables: Iterable[Table]) -> Iterator[object]:
    yield {"format": FORMAT, "version": VERSION, "made_at": timezone.now(), "migrations": sorted(migrations)}
    counts = {"tables": 0, "rows": 0}
    for table in tables:
        counts["tables"] += 1
        yield {"table": table.name, "columns": table.columns}
        for row in table.rows:
            counts["rows"] += 1
            yield row
    yield {"end": True, **counts}


def _as_text(value: object) -> str:
    """In the form that the field's `to_python` reads."""
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return duration_iso_string(value)
    if isinstance(value, UUID | Decimal):
        return str(value)
    raise TypeError(f"a backup cannot hold a {type(value).__name__}")


class Reader:
    """Reads once, so that a pipe will do. The file is known to be whole only when `tables` is exhausted."""

    def __init__(self, source: BinaryIO) -> None:
        self._packed = gzip.GzipFile(fileobj=source, mode="rb")
        self._counts = {"tables": 0, "rows": 0}
        self._line: Any = None
        header = self._header()
        if header.get("version") != VERSION:
            raise InputError("a later version of compilewatch made this backup. Upgrade, then restore it")
        try:
            self.migrations: set[Migration] = {(app, name) for app, name in header["migrations"]}
        except (KeyError, TypeError, ValueError):
            raise damaged("its first line lists no migrations") from None

    def tables(self) -> Iterator[Table]:
        """Read each table's rows before asking for the next."""
        self._advance()
        while isinstance(self._line, dict) and "table" in self._line:
            self._counts["tables"] += 1
            yield Table(self._line["table"], self._line.get("columns", []), self._rows())
        if self._line != {"end": True, **self._counts}:
            raise damaged("lines are missing")
        self.check_rest()

    def check_rest(self) -> None:
        """gzip compares its checksum at the very end."""
        while self._read_line():
            pass

    def _header(self) -> dict[str, Any]:
        try:
            header = json.loads(self._packed.readline(_MAX_HEADER_BYTES))
        except (gzip.BadGzipFile, ValueError):
            header = None
        except (EOFError, zlib.error) as error:
            raise damaged(error) from None
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise InputError("not a backup. Give the file as `backup` wrote it, still packed; `load` reads an export")
        return header

    def _rows(self) -> Iterator[list[Any]]:
        while isinstance(self._advance(), list):
            self._counts["rows"] += 1
            yield self._line

    def _advance(self) -> object:
        try:
            self._line = json.loads(self._read_line())
        except ValueError:
            raise damaged("a line is missing or is not JSON") from None
        return self._line

    def _read_line(self) -> bytes:
        try:
            return self._packed.readline()
        except EOFError:
            raise damaged("it is cut short") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise damaged(error) from None


def damaged(cause: object) -> InputError:
    return InputError(f"the backup is damaged: {cause}")
