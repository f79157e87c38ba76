"""The block that CI logs carry to the dashboard. Its form is a promise: add fields, or raise VERSION.

It is not JSON because GitHub masks every brace in the log of a job that has a secret in JSON.
"""

from __future__ import annotations

import json
from collections.abc import Iterator

from pytest_compilewatch.figures import MAX_REASON_CHARS, NUMBERS, Figures
from pytest_compilewatch.tally import FAILING, Row

VERSION = 1
PREFIX = "compilewatch:"
MAX_COMPILED_TESTS = 20_000
MAX_NAME_CHARS = 4_096
MAX_REASON_CHARS_PER_BLOCK = 1_000_000
MAX_KEYS = 500
MAX_SETTINGS = 8
MAX_SETTINGS_CHARS = 50_000


def quote(text: object, limit: int = MAX_NAME_CHARS) -> str:
    """A JSON string in ASCII, on one line. GitHub, Azure and TeamCity obey a `##` command anywhere in a line."""
    return json.dumps(str(text)[:limit]).replace("##", r"#\u0023").replace(r"\u0023#", r"\u0023\u0023")


def block_lines(rows: list[Row], environment: dict[str, str], warnings: list[str], slowest: int) -> list[str]:
    listed = _choose(rows, slowest)
    lines = [
        f"begin version={VERSION}",
        "env " + " ".join(f"{key}={quote(value)}" for key, value in environment.items()),
        *(f"warning text={quote(warning)}" for warning in warnings),
        *_test_lines(listed),
        f"end listed={len(listed)} omitted={len(rows) - len(listed)}",
    ]
    return [f"{PREFIX} {line}" for line in lines]


def _choose(rows: list[Row], slowest: int) -> list[Row]:
    compiled = sorted((row for row in rows if row.compiled), key=lambda row: -row.compile_seconds)
    others = sorted((row for row in rows if not row.compiled), key=lambda row: -row.seconds)
    fast_failures = [row for row in others[slowest:] if row.outcome in FAILING]
    return compiled[:MAX_COMPILED_TESTS] + others[:slowest] + fast_failures[:slowest]


def _test_lines(rows: list[Row]) -> Iterator[str]:
    room = MAX_REASON_CHARS_PER_BLOCK
    keys = _keys(rows)
    for position, row in enumerate(rows):
        reasons = "".join(_reasons(row.figures)) if row.figures and room > 0 else ""
        room -= len(reasons)
        # The name follows the figures, so a line that was cut short cannot pass for one with other figures.
        yield f"{row.outcome} {' '.join(_figures(row))} test={quote(row.name)}{reasons}{keys.get(position, '')}"


def _keys(rows: list[Row]) -> dict[int, str]:
    """By row: the keys of the slowest compiles, and each table of settings once, however many workers wrote it."""
    keyed = [(position, row.figures) for position, row in enumerate(rows) if row.figures and row.figures.cache_key]
    fields = {position: f" key={quote(figures.cache_key)}" for position, figures in keyed[:MAX_KEYS]}
    tables = {figures.key_settings: position for position, figures in keyed if figures.key_settings}
    for table, position in list(tables.items())[:MAX_SETTINGS]:
        fields[position] = f"{fields.get(position, '')} settings={quote(table, MAX_SETTINGS_CHARS)}"
    return fields


def _figures(row: Row) -> Iterator[str]:
    yield f"seconds={row.seconds:.3f}"
    numbers = row.figures.numbers if row.figures else {}
    for name, short in NUMBERS.items():
        if name in numbers:
            yield f"{short}={numbers[name]:.3f}" if name.endswith("_seconds") else f"{short}={numbers[name]}"
    if row.figures and row.figures.startup:
        yield "startup=true"
    if row.reruns:
        yield f"reruns={row.reruns}"


def _reasons(figures: Figures) -> Iterator[str]:
    for found in figures.break_reasons:
        yield f" break={quote(found.get('reason', ''), MAX_REASON_CHARS)}"
        if "file" in found and "line" in found:
            yield " at=" + quote(f"{found['file']}:{found['line']}")
    yield from (f" recompile={quote(reason, MAX_REASON_CHARS)}" for reason in figures.recompile_reasons)
    yield from (f" bypass={quote(reason, MAX_REASON_CHARS)}" for reason in figures.bypass_reasons)
