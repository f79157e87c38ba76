"""`compilewatch includes`: which include to cut, from a recorded build, with no database."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from compilewatch.standalone.terminal import aligned, printable
from dashboard.analysis.includes.costs import IncludeCosts, include_costs
from dashboard.analysis.includes.prices import price_units
from dashboard.analysis.model.building import build_history
from dashboard.analysis.model.history import JobFacts, Point
from dashboard.units import counted, duration, size
from dashboard.wording import includes as wording
from ingest.errors import InputError
from ingest.formats import read_paths
from ingest.schema.catalogue import Catalogue
from ingest.schema.columns import Columns
from ingest.schema.include_graph import IncludeGraph, is_own
from ingest.schema.results import Json, Results

READ_COMMITS = 200


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    results = read_paths(options.paths, None)
    for warning in results.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    costs = costs_of(results)
    print(json.dumps(_as_json(costs)) if options.json else "\n".join(map(printable, _text(costs, options.top))))
    return 0


def _parser() -> argparse.ArgumentParser:
    description = (
        "Prints what each #include costs a recorded build. Run it in the checkout, to count each header's edits."
    )
    parser = argparse.ArgumentParser(prog="compilewatch includes", description=description)
    parser.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="a file that `compilewatch record` wrote")
    parser.add_argument("--json", action="store_true", help="print everything, as JSON")
    parser.add_argument("--top", metavar="N", type=int, default=15, help="rows in each table: 15, or 0 for all")
    return parser


def costs_of(results: Results) -> IncludeCosts:
    if not (graph := results.include_graph) or not graph.sources:
        raise InputError(f"this holds no includes of a C or C++ build. {wording.NEEDS_A_RECORD}")
    catalogue = Catalogue()
    columns = Columns.from_measurements(results.measurements, catalogue.add(results.measurements))
    history = build_history([Point(1, "", datetime.now(UTC), [JobFacts("")])], [[columns]], catalogue)
    return include_costs(graph, price_units(history, graph), _commits(graph))


def _commits(graph: IncludeGraph) -> list[set[str]]:
    """The files that each of the latest commits changed, if this folder is in the project's checkout."""
    # A commit without a parent, as in a shallow clone, would count as an edit of every file.
    options = ["--first-parent", "-m", "--min-parents=1", "--no-renames", "--no-show-signature", "--name-only", "-z"]
    try:
        log = subprocess.run(["git", "log", f"-{READ_COMMITS}", *options, "--format=%x01"], capture_output=True).stdout
    except OSError:
        return []
    commits = [set(text.lstrip("\0\n").split("\0")) for text in os.fsdecode(log).split("\1")[1:]]
    return commits if any(map(is_own, set(graph.files).intersection(set().union(*commits)))) else []


def _as_json(costs: IncludeCosts) -> Json:
    def rows(listed: Sequence[Json]) -> list[Json]:
        return [
            {key: round(value, 4) if isinstance(value, float) else value for key, value in row.items() if key in _KEYS}
            for row in listed
        ]

    totals = {name: getattr(costs, name) for name in ("units", "compiled_units", "traced_units", "commits")}
    return totals | {
        "seconds": round(costs.seconds, 3),
        "includes": rows([line._asdict() for line in costs.lines]),
        "headers": rows([header._asdict() for header in costs.headers]),
        "precompile": rows([header._asdict() for header in costs.precompilable]),
    }


_KEYS = {"file", "line", "header", "name", "units", "bytes", "seconds", "rebuild_seconds", "edits", "edit_seconds"}


def _text(costs: IncludeCosts, top: int) -> Iterator[str]:
    def time(seconds: float | None) -> str:
        return duration(seconds if costs.compiled_units else None)

    def table(title: str, heading: tuple[str, ...], rows: list[tuple[str, ...]], note: str = "") -> Iterator[str]:
        shown = rows[:top] if top > 0 else rows
        if rows:
            yield from ("", title, *aligned([heading, *shown], right=len(heading) - 1))
            yield from [f"  and {len(rows) - len(shown):,} more (--top 0 lists all)"] * (len(shown) < len(rows))
            yield from [note] * bool(note)

    yield wording.basis(costs)
    yield from table(
        "Includes to cut: what would leave the build without each",
        ("time", "size", "units", "include"),
        [(time(c.seconds), size(c.bytes), f"{c.units:,}", f"{c.file}:{c.line}  {c.header}") for c in costs.cuts],
        wording.CUT_ADVICE,
    )
    own = sorted((header for header in costs.headers if is_own(header.name)), key=lambda h: -(h.rebuild_seconds or 0))
    if costs.commits:
        yield from table(
            f"Headers by what their edits rebuild, over the last {counted(costs.commits, 'commit')}",
            ("a commit", "edits", "an edit", "units", "header"),
            [
                (time(h.edit_seconds), f"{h.edits}", time(h.rebuild_seconds), f"{h.units:,}", h.name)
                for h in costs.edited
            ],
        )
    else:
        yield from table(
            "Headers by what an edit rebuilds",
            ("an edit", "units", "header"),
            [(time(header.rebuild_seconds), f"{header.units:,}", header.name) for header in own],
            "Run this in the project's git checkout to see how often each is edited.",
        )
    yield from table(
        "Headers to precompile: the most that each adds to those above it",
        ("time", "units", "header"),
        [(time(header.seconds), f"{header.units:,}", header.name) for header in costs.precompilable],
        wording.PRECOMPILE_ADVICE,
    )
