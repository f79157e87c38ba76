"""Tables as programs and spreadsheets save them: any common separator, titles above the header, empty rows."""

import csv
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ingest.errors import InputError
from ingest.formats.files.source import Source
from ingest.formats.reading import Reading, quoted

_SEPARATORS = ",;\t|"
_TITLE_LINES = 30
_HEADER_CHARS = 8_192
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE)

IsHeader = Callable[[set[str]], bool]


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by column name, in lower case with underscores
    header: list[str]  # the same list for every row under one header


def column_name(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").split())


def find_separator(source: Source, is_header: IsHeader) -> str | None:
    """The separator under which one of the first lines is a header. Every header has a `name` column."""
    lines = re.split(r"[\r\n]+", source.head, maxsplit=_TITLE_LINES)[:_TITLE_LINES]
    for line in (line[:_HEADER_CHARS] for line in lines if "name" in line.lower()):
        for separator in _SEPARATORS:
            if is_header({column_name(cell.strip(" \"'#")) for cell in line.split(separator)}):
                return separator
    return None


def rows(source: Source, reading: Reading, is_header: IsHeader) -> Iterator[Row]:
    """The rows that have a name. A later header, as in joined files, replaces the first."""
    header: list[str] = []
    for line, cells in _records(source, reading, find_separator(source, is_header) or ","):
        if "name" in "".join(cells).lower() and is_header(set(names := [column_name(c.strip("'#")) for c in cells])):
            header = _checked_header(names)
        elif source.ends_mid_line and len(cells) < len(header):
            reading.warn(f"left out line {line:,}: it is cut short")
        elif header and not cells[0].startswith("#") and (row := _row(line, cells, header, reading)):
            yield row
            reading.check_size()


def _records(source: Source, reading: Reading, separator: str) -> Iterator[tuple[int, list[str]]]:
    records = csv.reader((f"{line}\n" for line in source.lines()), delimiter=separator, skipinitialspace=True)
    try:
        for record in records:
            if any(cells := [cell.strip() for cell in record]):
                yield records.line_num, cells
    except csv.Error as error:
        reading.warn(f"is damaged at line {records.line_num:,} ({error}); the rows before that were read")


def _checked_header(names: list[str]) -> list[str]:
    twice = {name for name in ("name", "seconds", "compile_seconds", "compilation_latency") if names.count(name) > 1}
    if twice:
        raise InputError(f"has two columns called {quoted(min(twice))}; remove or rename one")
    return names


def _row(line: int, cells: list[str], header: list[str], reading: Reading) -> Row | None:
    named = dict(zip(header, cells, strict=False))
    filled = [cell for cell in cells if cell]
    if _TOTAL.fullmatch(filled[0]):
        return None
    if any(cell and not cell.endswith(".csv") for cell in cells[len(header) :]):
        reading.warn(f"left out line {line:,}: it has more cells than the header; quote any that hold the separator")
    elif len(cells) < sum(1 for name in header if name and not name.endswith(".csv")) and len(filled) == 1:
        reading.warn(f"left out line {line:,}: it is not a row: {quoted(filled[0])}")
    elif not named.get("name"):
        reading.warn(f"left out line {line:,}: it has no name")
    else:
        return Row(line, named, header)
    return None
