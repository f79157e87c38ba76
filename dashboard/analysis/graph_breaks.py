"""Graph breaks and recompiles: an item has more of them than it had.

Counts are exact, so one run is enough for an item whose counts have been steady: it is flagged above the most that it
had in its last `min_runs` runs. An item whose counts come and go by themselves must exceed all of its last
`UNSTEADY_RUNS`, and stay there. Items that rise in the same run are one finding, which is over when all are back or gone.

Breaks that an item has always had are not news, nor are those of a new item, nor a known break that only moved to
another test because the order of tests changed. An item that failed or timed out may have stopped early, so its count
can show a rise but never a fall.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from dashboard.analysis.attribution import attribute, columns_of, item_change, job_of, name_items, quote
from dashboard.analysis.context import Context
from dashboard.analysis.events import Event
from dashboard.analysis.history import FAILING_CODES, History, Matrix
from dashboard.analysis.stretches import Indices, alike_columns, group_attempts, reduce_attempts, succeeded
from dashboard.analysis.timings import Timings
from dashboard.units import counted, delta
from ingest.columns import OUTCOME_CODES

UNSTEADY_RUNS = 20
NAMED_REASONS = 2

_NOUNS = {"graph_breaks": "graph break", "recompiles": "recompile"}
_ADVICE = {
    "graph_breaks": "Run it with TORCH_LOGS=graph_breaks to see each break; fullgraph=True keeps new ones out.",
    "recompiles": "Run it with TORCH_LOGS=recompiles to see which guard fails; mark a size that varies as dynamic.",
}
_UNMEASURED = -1


@dataclass(frozen=True)
class _Rise:
    """One field of items with the same counts. Times are runs."""

    field: str
    columns: Indices
    previous: int
    first: int
    end: int | None
    before: int
    after: int


def on_branch(history: History, timings: Timings, context: Context) -> list[Event]:
    runs = group_attempts(history)
    together: dict[int, list[_Rise]] = defaultdict(list)
    for field, counts, columns in _varying(history, runs):
        for rise in _rises(field, counts, columns, _whole(history, runs), context.thresholds.min_runs):
            together[rise.first].append(rise)
    news = [rises for _, rises in sorted(together.items()) if not _only_moved(history, runs, rises)]
    return [_describe(history, timings, context, runs, rises) for rises in news]


def on_pull(history: History, head: int, timings: Timings, context: Context) -> list[Event]:
    """What the base branch has is the baseline, so nothing here is inherited."""
    runs, min_runs = [*group_attempts(history, head), range(head, len(history.points))], context.thresholds.min_runs
    rises = []
    for field, counts, columns in _varying(history, runs):
        seen = [run for run, count in enumerate(counts[:-1]) if count != _UNMEASURED]
        base = [counts[run] for run in seen]
        before = max(base[-UNSTEADY_RUNS:] if _unsteady(base, min_runs) else base[-1:], default=counts[-1])
        if counts[-1] > before:
            rises.append(_Rise(field, columns, seen[-1], len(runs) - 1, None, before, counts[-1]))
    news = rises and not _only_moved(history, runs, rises)
    return [_describe(history, timings, context, runs, rises)] if news else []


def find_end(event: Event, history: History, timings: Timings, context: Context) -> int | None:
    runs, columns, min_runs = group_attempts(history), columns_of(event, history), context.thresholds.min_runs
    whole, ends = _whole(history, runs), [0]
    for field, baselines in event.evidence.get("baselines", {}).items():
        for column, counts in zip(columns, _counts(history, field, columns, runs).T.tolist(), strict=True):
            if (before := baselines.get(str(history.items[column]))) is not None:
                if (end := _end(counts, 0, before, min_runs, whole)) is None:
                    return None
                ends.append(end)
    return runs[max(ends)].start if len(columns) or sum(whole) >= min_runs else None


def _whole(history: History, runs: Sequence[range]) -> list[bool]:
    return [all(map(succeeded, history.points[run[-1]].jobs)) for run in runs]


def _varying(history: History, runs: Sequence[range]) -> Iterator[tuple[str, list[int], Indices]]:
    """Each distinct series of counts, by run, that is not constant."""
    for field in _NOUNS:
        if field in history.numbers and len(runs) > 1:
            values = history.numbers[field]
            columns = np.flatnonzero(np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0))
            for counts, alike in alike_columns(_counts(history, field, columns, runs)):
                yield field, counts, columns[alike]


def _counts(history: History, field: str, columns: Indices, runs: Sequence[range]) -> Matrix:
    """Runs × items. Of several attempts the lowest count stands, since a re-run without the break disproves it."""
    values, outcomes = history.number(field).take(columns, axis=1), history.outcomes.take(columns, axis=1)
    values[outcomes == OUTCOME_CODES["skipped"]] = np.nan
    stopped = np.isin(outcomes, FAILING_CODES)
    for point in np.flatnonzero(stopped.any(axis=1)).tolist():
        earlier = values[:point][::-1]
        latest = earlier[np.isnan(earlier).argmin(axis=0), np.arange(len(columns))] if point else np.nan
        values[point, stopped[point] & ~(values[point] >= np.fmax(latest, 1))] = np.nan
    return np.nan_to_num(reduce_attempts(np.fmin, values, runs), nan=_UNMEASURED).astype(np.int64)


def _unsteady(counts: list[int], min_runs: int) -> bool:
    """Whether a count has twice left its level for fewer than `min_runs` runs and turned back."""
    spells = [(count, len(list(spell))) for count, spell in groupby(counts)]
    turns = [
        count
        for (earlier, _), (count, length), (later, _) in zip(spells, spells[1:], spells[2:], strict=False)
        if length < min_runs and (count > earlier) == (count > later)
    ]
    again = bool(turns) and spells[-1][0] in turns and spells[-1][1] < min_runs
    return len(turns) + again > 1


def _rises(field: str, counts: list[int], columns: Indices, whole: list[bool], min_runs: int) -> Iterator[_Rise]:
    seen = [run for run, count in enumerate(counts) if count != _UNMEASURED]
    values = [counts[run] for run in seen]
    unsteady = _unsteady(values, min_runs)
    reach = UNSTEADY_RUNS if unsteady else min_runs
    for index in range(1, len(values)):
        if values[index] <= values[index - 1]:
            continue
        before, later = max(values[max(0, index - reach) : index]), values[index : index + (reach if unsteady else 1)]
        if min(later) > before and (not unsteady or min(index, len(later)) >= min_runs):
            end = _end(counts, seen[index], before, reach, whole)
            yield _Rise(field, columns, seen[index - 1], seen[index], end, before, min(later))


def _end(counts: list[int], first: int, before: int, hold: int, whole: list[bool]) -> int | None:
    """The run from which a count stays at its old level, or the item no longer runs."""
    seen = [run for run in range(first, len(counts)) if counts[run] != _UNMEASURED]
    for index, run in enumerate(seen):
        if counts[run] <= before and all(counts[later] <= before for later in seen[index : index + hold]):
            return run
    after, gap = (seen[-1] + 1 if seen else first), int(np.diff(seen).max(initial=1))
    return after if sum(whole[after:]) >= max(hold, 2 * gap) else None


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


def _new_reasons(history: History, runs: Sequence[range], rise: _Rise, column: int) -> list[str]:
    """An edit above a known break shifts its line, so a reason at another line of the same file is the last resort."""
    now, known = (_reasons(history, rise.field, runs[run], column) for run in (rise.first, rise.previous))
    files = {reason.rpartition(":")[0] for reason in known} if rise.field == "graph_breaks" else set()
    moved = [reason for reason in now if reason not in known]
    return [reason for reason in moved if reason.rpartition(":")[0] not in files - {""}] or moved


def _only_moved(history: History, runs: Sequence[range], rises: list[_Rise]) -> bool:
    """A function is compiled by the first test that calls it, which takes its breaks from the test that had them."""
    for field in {rise.field for rise in rises}:
        own = [rise for rise in rises if rise.field == field]
        earlier, later = runs[max(rise.previous for rise in own)], runs[own[0].first]
        change = np.nan_to_num(history.numbers[field][later.start]) - history.numbers[field][earlier.start]
        if np.nansum(change) + np.nansum(history.numbers[field][later.start][np.isnan(change)]) > 0:
            return False
        fallen = np.flatnonzero(change < 0).tolist()
        known = {reason for column in fallen for reason in _reasons(history, field, earlier, column)}
        new = {reason for rise in own for c in rise.columns.tolist() for reason in _new_reasons(history, runs, rise, c)}
        if not new or not new <= known:
            return False
    return True


def _describe(history: History, timings: Timings, context: Context, runs: Sequence[range], rises: list[_Rise]) -> Event:
    before, after, notes = defaultdict[int, int](int), defaultdict[int, int](int), defaultdict[int, list[str]](list)
    baselines, added = defaultdict[str, dict[str, int]](dict), defaultdict[str, int](int)
    for rise in rises:
        added[rise.field] += (rise.after - rise.before) * len(rise.columns)
        for column in rise.columns.tolist():
            before[column] += rise.before
            after[column] += rise.after
            notes[column] += _new_reasons(history, runs, rise, column) if history.details else []
            baselines[rise.field][str(history.items[column])] = rise.before
    columns = np.array(sorted(before, key=lambda column: (before[column] - after[column], history.names[column])))
    items = [item_change(history, c, before[c], after[c], "; ".join(notes[c])) for c in columns.tolist()]
    reasons = list(dict.fromkeys(reason for column in columns.tolist() for reason in notes[column]))
    previous, first = runs[min(rise.previous for rise in rises)].start, runs[rises[0].first].start
    ends = [rise.end for rise in rises]
    end = None if None in ends else runs[max(filter(None, ends), default=0)].start
    blame, lost = attribute(history, previous, first, columns), _cost(history, timings, context, columns, first, end)
    gained = " and ".join(counted(count, _NOUNS[field]) for field, count in added.items())
    summary = f"{name_items(history, columns)} gained {gained} {blame.when}"
    summary += f", and {delta(lost)} a run" if lost else ""
    more = f" (and {len(reasons) - NAMED_REASONS:,} more)" if len(reasons) > NAMED_REASONS else ""
    summary += f": {'; '.join(reasons[:NAMED_REASONS])}{more}" if reasons else "."
    advice, evidence = " ".join(_ADVICE[field] for field in added), blame.evidence | {"baselines": dict(baselines)}
    job, counts = job_of(history, first, columns[0]), (sum(before.values()), sum(after.values()))
    return Event("graph-breaks", blame.cause, job, first, end, summary, advice, items, *counts, lost, evidence)


def _cost(
    history: History, timings: Timings, context: Context, columns: Indices, first: int, end: int | None
) -> float | None:
    """The time that the items gained, like for like; None unless it passes the thresholds of a regression."""
    points = list(range(max(0, first - UNSTEADY_RUNS), min(first + UNSTEADY_RUNS, end or len(history.points))))
    part, limits = history.take_items(columns.tolist()).take_points(points), context.thresholds
    speed = np.array(
        [np.asarray(timings.speed[point])[np.maximum(jobs, 0)] for point, jobs in zip(points, part.job, strict=True)]
    )
    cold = timings.cold[np.ix_(points, columns)]
    seconds = np.ma.masked_invalid(np.where((cold == cold[-1]) & ~part.failing(), part.cost() / speed, np.nan))
    old, new = (np.ma.median(side, axis=0) for side in np.split(seconds, [first - points[0]]))
    lost, total = float((new - old).filled(0).sum()), float(old.filled(0).sum())
    return lost if lost >= max(limits.min_seconds, limits.min_percent / 100 * total) else None
