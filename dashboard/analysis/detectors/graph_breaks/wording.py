"""What a rise in graph breaks or recompiles is told with: its reasons, places and cost."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dashboard.analysis.explain.causes import Extent, diagnose
from dashboard.analysis.explain.wording import evidence_of, job_of, name_items, quote, say_reasons, say_when
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import FAILING_CODES, History
from dashboard.analysis.model.items import item_change
from dashboard.analysis.model.stretches import last_end
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.analysis.stats.robust import Ints
from dashboard.analysis.timings.fit import Timings
from dashboard.units import counted, duration

NOUNS = {"graph_breaks": "graph break", "recompiles": "recompile"}

_ADVICE = {
    "graph_breaks": "Run it with TORCH_LOGS=graph_breaks to see each break; fullgraph=True keeps new ones out.",
    "recompiles": "Run it with TORCH_LOGS=recompiles to see which guard fails; mark a size that varies as dynamic.",
}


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
    gained = " and ".join(counted(count, NOUNS[field]) for field, count in added.items())
    summary = f"{name_items(history, columns)} gained {gained} {say_when(history, previous, first, blame)}"
    summary += f", at a cost of {duration(lost)} a run" if lost else ""
    summary += _say_reasons(list(dict.fromkeys(reason for column in order for reason in notes[column])))
    advice = " ".join(_ADVICE[field] for field in added)
    evidence = evidence_of(history, previous, first, blame) | {"baselines": dict(baselines)}
    job, counts = job_of(history, first, order[0]), (before.total(), after.total())
    title = " and ".join(f"{noun}s" for field, noun in NOUNS.items() if field in added).capitalize()
    return Event(
        "graph-breaks", blame.cause, job, first, end, summary, advice, items, *counts, lost, evidence, title=title
    )


def only_moved(history: History, runs: Sequence[range], rises: list[Rise]) -> bool:
    """A function is compiled by the first test that calls it, which takes its breaks from the test that had them."""
    for field in {rise.field for rise in rises}:
        own, counts = [rise for rise in rises if rise.field == field], history.numbers[field]
        earlier, later = runs[max(rise.previous for rise in own)], runs[own[0].first]
        change = np.nan_to_num(counts[later.start]) - np.nan_to_num(counts[earlier.start])
        if change.sum() > 0:
            return False
        known = {reason for c in np.flatnonzero(change < 0).tolist() for reason in _reasons(history, field, earlier, c)}
        new = {reason for rise in own for c in rise.columns.tolist() for reason in _new_reasons(history, runs, rise, c)}
        if not new or not new <= known:
            return False
    return True


def _say_reasons(reasons: list[str]) -> str:
    return f": {say_reasons(reasons)}." if reasons else "."


def _reasons(history: History, field: str, attempts: range, column: int) -> list[str]:
    reasons = []
    for point in attempts:
        details = history.details.get((point, column), {})
        if field == "recompiles":
            reasons += [quote(reason) for reason in details.get("recompile_reasons", ())]
            continue
        for found in details.get("break_reasons", ()):
            place = ":".join(str(found[part]) for part in ("file", "line") if found.get(part))
            reasons.append(" at ".join(filter(None, (quote(found.get("reason") or ""), quote(place)))))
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
