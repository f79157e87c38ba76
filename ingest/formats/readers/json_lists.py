"""A JSON list read a member at a time, so that one cut short still gives those before the cut."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ingest.formats.reading import Reading

_BETWEEN = re.compile(r"[\s,]*")


def members(text: str, at: int, reading: Reading) -> Iterator[Any]:
    """`at` is just past the opening bracket."""
    decoder = json.JSONDecoder()
    while (gap := _BETWEEN.match(text, at)) and not text.startswith("]", gap.end()):
        try:
            member, at = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            line = text.count("\n", 0, gap.end()) + 1
            reading.warn(f"is cut short or is not valid JSON from line {line:,}; what comes before was read")
            return
        yield member
