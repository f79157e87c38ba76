"""A rise in graph breaks or recompiles as an event, with its reasons, places and cost."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dashboard.analysis.explain.causes import Extent, diagnose, evidence_of
from dashboard.analysis.model.compiles.pairs import GRAPH_NODES
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import FAILING_CODES, History
from dashboard.analysis.model.items import item_change, job_of
from dashboard.analysis.model.stretches import last_end
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import MOST_KEPT, SIDE_RUNS
from dashboard.analysis.stats.robust import Ints
from dashboard.analysis.timings.fit import Timings

COUNTS = ("graph_breaks", "recompiles")


@dataclass(frozen=True)
class Rise:
    """In one field of items that have the same counts."""

    field: str
    columns: Ints
    previous: int  # this and the next two are runs
    first: int
    end: int | None
    before: int
    after: int


def describe(history: History, timings: Timings, context: Context, runs: Sequence[range], rises: list[Rise]) -> Event:
    """One event for the rises of one run. Its `before` and `after` are counts."""
    before, after, added = Counter[int](), Counter[int](), Counter[str]()
    notes: dict[int, list[str]] = defaultdict(list)
    baselines: dict[str, dict[str, int]] = defaultdict(dict)
    for rise in rises:
        added[rise.field] += (rise.after - rise.before) * len(rise.columns)
        for column in rise.columns.tolist():
            before[column] += rise.before
            after[column] += rise.after
            notes[column] += _new_reasons(history, runs, rise, column) if history.details else []
            baselines[rise.field][str(history.items[column])] = rise.before
    order = sorted(before, key=lambda column: (before[column] - after[column], history.names[column]))
    items = [item_change(history, column, before[column], after[column], "; ".join(notes[column])) for column in order]
    previous, first = runs[min(rise.previous for rise in rises)].start, runs[rises[0].first].start
    columns, end = np.array(order), last_end([rise.end for rise in rises], runs)
    blame = diagnose(history, previous, first, columns, Extent.by_count(history, first, columns))
    lost = _cost(history, timings, context, columns, first, end)
    reasons = list(dict.fromkeys(reason for column in order for reason in notes[column]))
    evidence = evidence_of(history, previous, first, columns, blame)
    evidence |= {"baselines": dict(baselines), "gained": dict(added), "reasons": reasons[:MOST_KEPT]}
    job, counts = job_of(history, first, order[0]), (before.total(), after.total())
    return Event("graph-breaks", blame.cause, job, first, end, items, *counts, lost, evidence)


def only_moved(history: History, runs: Sequence[range], rises: list[Rise]) -> bool:
    """A function is compiled by the first test that calls it, which takes its breaks from the test that had them."""
    for field in {rise.field for rise in rises}:
        own, counts = [rise for rise in rises if rise.field == field], history.numbers[field]
        earlier, later = runs[max(rise.previous for rise in own)], runs[own[0].first]
        nodes = history.number(GRAPH_NODES)[[earlier.start, later.start]][:, np.hstack([r.columns for r in own])]
        if field == "recompiles" and (nodes[1] <= nodes[0]).all():
            continue  # the same graphs, which Dynamo calls recompiles when another test ran first
        change = np.nan_to_num(counts[later.start]) - np.nan_to_num(counts[earlier.start])
        if change.sum() > 0:
            return False
        known = {reason for c in np.flatnonzero(change < 0).tolist() for reason in _reasons(history, field, earlier, c)}
        new = {reason for rise in own for c in rise.columns.tolist() for reason in _new_reasons(history, runs, rise, c)}
        if not new or not new <= known:
            return False
    return True


def _reasons(history: History, field: str, attempts: range, column: int) -> list[str]:
    reasons = []
    for point in attempts:
        details = history.details.get((point, column), {})
        if field == "recompiles":
            reasons += [_first_line(reason) for reason in details.get("recompile_reasons", ())]
            continue
        for found in details.get("break_reasons", ()):
            place = ":".join(str(found[part]) for part in ("file", "line") if found.get(part))
            reasons.append(" at ".join(filter(None, (_first_line(found.get("reason") or ""), _first_line(place)))))
    return list(dict.fromkeys(filter(None, reasons)))


def _new_reasons(history: History, runs: Sequence[range], rise: Rise, column: int) -> list[str]:
    """An edit above a known break shifts its line, so a reason at another line of the same file is the last resort."""
    now, known = (_reasons(history, rise.field, runs[run], column) for run in (rise.first, rise.previous))
    files = {reason.rpartition(":")[0] for reason in known} - {""} if rise.field == "graph_breaks" else set()
    moved = [reason for reason in now if reason not in known]
    return [reason for reason in moved if reason.rpartition(":")[0] not in files] or moved


def _cost(
    history: History, timings: Timings, context: Context, columns: Ints, first: int, end: int | None
) -> float | None:
    """The time that the items gained in like cache states, as measured; None if it is too little to count."""
    points = range(max(0, first - SIDE_RUNS), min(first + SIDE_RUNS, end or len(history.points)))
    cells, limits = np.ix_(np.array(points), columns), context.thresholds
    alike = (timings.cold[cells] == timings.cold[points[-1], columns]) & ~np.isin(
        history.outcomes[cells], FAILING_CODES
    )
    seconds = np.where(alike, timings.seconds[cells], np.nan)
    old, new = map(robust.median, np.split(seconds, [first - points.start]))
    lost = float(np.nansum(new - old))
    return lost if lost >= max(limits.min_seconds, limits.min_percent / 100 * float(np.nansum(old))) else None


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()
