"""Tables as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell there, inside our quotes or not.
_FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")
_ROWS_PER_CHUNK = 2000


def csv_response(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> StreamingHttpResponse:
    """Streams `name`.csv. Numbers stay numbers, and text never becomes a formula."""
    response = StreamingHttpResponse(_chunks(chain([header], rows)), content_type="text/csv; charset=utf-8")
    filename = f"{slugify(name.replace('/', '-'))[:100] or 'table'}.csv"
    response["Content-Disposition"] = str(content_disposition_header(True, filename))
    return response


def params_text(params: Mapping[str, str] | None) -> str:
    """A model's params for one cell: `dtype=float32 mode=training`."""
    return " ".join(f"{name}={value}" for name, value in (params or {}).items())


def _chunks(rows: Iterator[Sequence[object]]) -> Iterator[str]:
    while batch := list(islice(rows, _ROWS_PER_CHUNK)):
        text = io.StringIO()
        csv.writer(text).writerows(map(_cell, row) for row in batch)
        yield text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 3) if value == value else None
    if isinstance(value, datetime):
        return value.isoformat()
    if value is None or isinstance(value, int):
        return value
    return _FORMULA_START.sub(r"\1'", str(value))
