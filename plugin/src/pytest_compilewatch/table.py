"""The short table for a person at a terminal."""

from __future__ import annotations

from pytest_compilewatch.block import quote
from pytest_compilewatch.figures import Figures
from pytest_compilewatch.tally import Row

MAX_ROWS = 10
COLUMNS = "{:>9} {:>5} {:>6} {:>6} {:>10}  {}"


def table_lines(rows: list[Row]) -> list[str]:
    compiled = sorted((row for row in rows if row.compiled), key=lambda row: -row.compile_seconds)
    measured = [(row.name, row.figures) for row in compiled if row.figures]
    if not measured:
        return []
    total = Figures()
    for _, figures in measured:
        total.add(figures)
    return [
        COLUMNS.format("compile", "hits", "misses", "breaks", "recompiles", "test"),
        *(_line(figures, _label(name, figures)) for name, figures in measured[:MAX_ROWS]),
        _line(total, f"in all, over {len(measured)} {'test' if len(measured) == 1 else 'tests'}"),
    ]


def _label(name: str, figures: Figures) -> str:
    shown = name if name.isprintable() and "##" not in name else quote(name)
    notes = ["with the compiler's start-up"] if figures.startup else []
    notes += [f"cache bypassed: {quote(reason)}" for reason in figures.bypass_reasons[:1]]
    return f"{shown} ({'; '.join(notes)})" if notes else shown


def _line(figures: Figures, label: str) -> str:
    seconds = figures.numbers.get("compile_seconds")
    counts = (figures.numbers.get(name, "-") for name in ("cache_hits", "cache_misses", "graph_breaks", "recompiles"))
    return COLUMNS.format("-" if seconds is None else f"{seconds:.2f}s", *counts, label)
