"""The page that `cargo build --timings` writes."""

import re
from collections.abc import Iterator
from typing import Any

from ingest.errors import InputError
from ingest.formats.files.source import Source
from ingest.formats.readers.json_lists import members
from ingest.formats.reading import Reading
from ingest.schema.names import with_one_build_script
from ingest.schema.validation import as_measurement

_UNITS_START = re.compile(r"\bUNIT_DATA\s{0,9}=\s{0,9}\[")
_RUSTC = re.compile(r"<td>rustc (\d[\w.-]{1,40})")


def recognises(source: Source) -> bool:
    return source.head.startswith("<") and "Cargo Build Timings" in " ".join(source.head[:2048].split())


def read(source: Source, reading: Reading) -> None:
    page = source.text()
    for unit in _units(page, reading):
        if unit.get("duration") or unit.get("start"):  # a fresh unit is listed, though nothing was built
            # No version in the name, so that a crate's history goes on across an upgrade.
            name = with_one_build_script(f"{unit.get('name', '')} {str(unit.get('target', '')).strip()}".strip())
            record = {"kind": "unit", "name": name, "seconds": unit.get("duration"), "start": unit.get("start")}
            try:
                reading.add(as_measurement(record))
            except InputError as error:
                reading.warn(f"left out a unit: {error}")
    if rustc := _RUSTC.search(page):
        reading.results.environment["rustc"] = rustc[1]
    # cargo writes each page twice, with and without the time in its name.
    reading.recognised = reading.may_be_copy = True


def _units(page: str, reading: Reading) -> Iterator[dict[str, Any]]:
    if not (start := _UNITS_START.search(page)):
        raise InputError("is cargo's timings page, but is cut short before its UNIT_DATA")
    return (unit for unit in members(page, start.end(), reading) if isinstance(unit, dict))
