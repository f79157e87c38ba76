"""Graph breaks and recompiles: an item has more of them than it had.

Counts are exact, so one run is enough for an item whose counts have been steady: it is flagged above the most that it
had in its last `min_runs` runs. An item whose counts come and go by themselves must exceed all of its last
`FAR_RUNS`, and stay there. Items that rise in the same run are one finding, which is over when all are back or
gone.

Breaks that an item has always had are not news, nor are those of a new item, nor a known break that only moved to
another test because the order of tests changed. An item that failed or timed out may have stopped early, so its count
can show a rise but never a fall.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from dashboard.analysis.detectors.graph_breaks.events import COUNTS, Rise, describe, only_moved
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import FAILING_CODES, History
from dashboard.analysis.model.items import columns_of
from dashboard.analysis.model.stretches import alike_columns, gone_since, group_attempts, reduce_attempts, whole_runs
from dashboard.analysis.stats.amounts import FAR_RUNS
from dashboard.analysis.stats.robust import Ints
from dashboard.analysis.timings.fit import Timings
from ingest.schema.columns import OUTCOME_CODES

_UNMEASURED = -1


def on_branch(history: History, timings: Timings, context: Context) -> list[Event]:
    runs = group_attempts(history)
    whole = whole_runs(history, runs)
    together: dict[int, list[Rise]] = defaultdict(list)
    for field, counts, columns in _varying(history, runs):
        for rise in _rises(field, counts, columns, whole, context.thresholds.min_runs):
            together[rise.first].append(rise)
    news = [rises for _, rises in sorted(together.items()) if not only_moved(history, runs, rises)]
    return [describe(history, timings, context, runs, rises) for rises in news]


def on_pull(history: History, head: int, timings: Timings, context: Context) -> list[Event]:
    """What the base branch has is the baseline, so nothing here is inherited."""
    runs, min_runs = group_attempts(history, head), context.thresholds.min_runs
    rises = []
    for field, counts, columns in _varying(history, runs):
        seen = [run for run, count in enumerate(counts[:-1]) if count != _UNMEASURED]
        base = [counts[run] for run in seen]
        before = max(base[-FAR_RUNS:] if _unsteady(base, min_runs) else base[-1:], default=counts[-1])
        if counts[-1] > before:
            rises.append(Rise(field, columns, seen[-1], len(runs) - 1, None, before, counts[-1]))
    news = rises and not only_moved(history, runs, rises)
    return [describe(history, timings, context, runs, rises)] if news else []


def find_end(event: Event, history: History, timings: Timings, context: Context) -> int | None:
    runs, columns, min_runs = group_attempts(history), columns_of(event, history), context.thresholds.min_runs
    whole, ends = whole_runs(history, runs), [0]
    for field, baselines in event.evidence.get("baselines", {}).items():
        for column, counts in zip(columns, _counts(history, field, columns, runs).T.tolist(), strict=True):
            if (before := baselines.get(str(history.items[column]))) is not None:
                if (end := _end(counts, 0, before, min_runs, whole)) is None:
                    return None
                ends.append(end)
    return runs[max(ends)].start if len(columns) or sum(whole) >= min_runs else None


def _varying(history: History, runs: Sequence[range]) -> Iterator[tuple[str, list[int], Ints]]:
    """Each distinct series of counts, by run, that is not constant."""
    for field in COUNTS:
        if field in history.numbers and len(runs) > 1:
            values = history.numbers[field]
            columns = np.flatnonzero(np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0))
            for counts, alike in alike_columns(_counts(history, field, columns, runs)):
                yield field, counts, columns[alike]


def _counts(history: History, field: str, columns: Ints, runs: Sequence[range]) -> Ints:
    """Runs × items. Of several attempts the lowest count stands, since a re-run without the break disproves it."""
    values, outcomes = history.number(field).take(columns, axis=1), history.outcomes.take(columns, axis=1)
    values[outcomes == OUTCOME_CODES["skipped"]] = np.nan
    stopped = np.isin(outcomes, FAILING_CODES)
    for point in np.flatnonzero(stopped.any(axis=1)).tolist():
        earlier = values[:point][::-1]
        latest = earlier[np.isnan(earlier).argmin(axis=0), np.arange(len(columns))] if point else np.nan
        values[point, stopped[point] & ~(values[point] >= np.fmax(latest, 1))] = np.nan
    return np.asarray(np.nan_to_num(reduce_attempts(np.fmin, values, runs), nan=_UNMEASURED), np.int64)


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


def _rises(field: str, counts: list[int], columns: Ints, whole: list[bool], min_runs: int) -> Iterator[Rise]:
    seen = [run for run, count in enumerate(counts) if count != _UNMEASURED]
    values = [counts[run] for run in seen]
    unsteady = _unsteady(values, min_runs)
    reach = FAR_RUNS if unsteady else min_runs
    for index in range(1, len(values)):
        if values[index] <= values[index - 1]:
            continue
        before, later = max(values[max(0, index - reach) : index]), values[index : index + (reach if unsteady else 1)]
        if min(later) > before and (not unsteady or min(index, len(later)) >= min_runs):
            end = _end(counts, seen[index], before, reach, whole)
            yield Rise(field, columns, seen[index - 1], seen[index], end, before, min(later))


def _end(counts: list[int], first: int, before: int, hold: int, whole: list[bool]) -> int | None:
    """The run from which a count stays at its old level, or the item no longer runs."""
    seen = [run for run in range(first, len(counts)) if counts[run] != _UNMEASURED]
    for index, run in enumerate(seen):
        if counts[run] <= before and all(counts[later] <= before for later in seen[index : index + hold]):
            return run
    return gone_since([run for run, count in enumerate(counts) if count != _UNMEASURED], whole, hold)
