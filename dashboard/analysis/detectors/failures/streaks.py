"""Failures: an item that passed now fails or times out.

Items that start to fail in the same run are one finding, which is over when all of them pass again or no longer run.
An item that has never passed is not news. An item is flaky when it both failed and passed within one run, or twice
failed for fewer than `min_runs` runs and recovered by itself. A job's flaky items are one finding, until they have all
passed `SETTLED_RUNS` times in a row; one of them is a failure again only after a streak that its record cannot explain.

On a pull request, failures are new, inherited (failing at its base) or flaky (by that same record, or passing on a
re-run). Steps count only in a job that has nothing finer.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import numpy.typing as npt

from dashboard.analysis.detectors.failures import events as failures
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import ABSENT, FAILING_CODES, History
from dashboard.analysis.model.items import columns_of
from dashboard.analysis.model.stretches import (
    alike_columns,
    gone_since,
    group_attempts,
    last_end,
    reduce_attempts,
    whole_runs,
)
from dashboard.analysis.stats.robust import Ints
from dashboard.analysis.timings.fit import Timings
from ingest.schema.columns import NO_OUTCOME, OUTCOME_CODES

SETTLED_RUNS = 30
# A flaky item's streak is a real failure when its record gives the streak less than this chance.
STREAK_CHANCE = 0.001

# What an item did in a run, as bits, so that attempts combine by "or".
_PASSED, _FAILED, _RETRIED = 1, 2, 4
_BITS = np.zeros(len(OUTCOME_CODES), np.uint8)
_BITS[[NO_OUTCOME, OUTCOME_CODES["passed"], OUTCOME_CODES["xpassed"]]] = _PASSED
_BITS[FAILING_CODES] = _FAILED


@dataclass
class _Record:
    """One item's results, by run."""

    streaks: list[tuple[int, int, int | None]]  # real failures: the last pass, the first failure and the end
    flakes: list[int]  # the runs in which it failed by chance
    flaky_until: int | None  # None while it is flaky
    failing: bool  # in its latest run, and not by chance


def on_branch(history: History, timings: Timings, context: Context) -> list[Event]:
    runs, columns = group_attempts(history), _ever_failing(history, 0)
    if not len(columns):
        return []
    started: dict[int, list[tuple[int, int | None, Ints]]] = defaultdict(list)
    flaky: list[tuple[_Record, Ints]] = []
    whole = whole_runs(history, runs)
    for results, alike in alike_columns(_results(history, columns, runs)):
        record = _read_record(results, whole, context.thresholds.min_runs)
        for passed, first, end in record.streaks:
            started[first].append((passed, end, columns[alike]))
        if record.flakes:
            flaky.append((record, columns[alike]))
    events = []
    for first, groups in sorted(started.items()):
        failed = np.sort(np.concatenate([alike for _, _, alike in groups]))
        event = failures.started(history, runs[min(passed for passed, _, _ in groups)].start, runs[first], failed)
        event.end = last_end([end for _, end, _ in groups], runs)
        events.append(event)
    return events + ([_flaky_on_branch(history, runs, flaky)] if flaky else [])


def on_pull(history: History, head: int, timings: Timings, context: Context) -> list[Event]:
    columns, attempts = _ever_failing(history, head), range(head, len(history.points))
    if not len(columns):
        return []
    runs = group_attempts(history, head)
    whole = whole_runs(history, runs[:-1])
    groups: dict[str, list[Ints]] = defaultdict(list)
    for results, alike in alike_columns(_results(history, columns, runs)):
        base = _read_record(results[:-1], whole, context.thresholds.min_runs)
        groups[_classify(results[-1], base, any(results[:-1]))].append(columns[alike])
    return [
        failures.on_pull(history, attempts, sort, np.sort(np.concatenate(groups[sort])))
        for sort in ("new", "added", "inherited", "flaky")
        if sort in groups
    ]


def find_end(event: Event, history: History, timings: Timings, context: Context) -> int | None:
    runs, columns = group_attempts(history), columns_of(event, history)
    whole, min_runs = whole_runs(history, runs), context.thresholds.min_runs
    if not len(columns):
        return 0 if sum(whole) >= min_runs else None
    ends: list[int | None] = []
    for results, _ in alike_columns(_results(history, columns, runs)):
        seen = [run for run, result in enumerate(results) if result]
        failed = [run for run in seen if results[run] & _FAILED]
        if event.flaky:
            ends.append(_settled(seen, max(failed, default=-1), whole, min_runs))
        else:
            ends.append(next((run for run in seen if results[run] & _PASSED), gone_since(seen, whole, min_runs)))
    return last_end(ends, runs)


def _flaky_on_branch(history: History, runs: list[range], flaky: list[tuple[_Record, Ints]]) -> Event:
    """While any item is still flaky, the event names only those."""
    first = min(min(record.flakes) for record, _ in flaky)
    current = [pair for pair in flaky if pair[0].flaky_until is None] or flaky
    counts = {column: len(record.flakes) for record, alike in current for column in alike.tolist()}
    spoiled = len({run for record, _ in current for run in record.flakes})
    event = failures.flaky(history, runs[first].start, counts, spoiled, len(runs))
    event.end = last_end([record.flaky_until for record, _ in flaky], runs)
    return event


def _ever_failing(history: History, since: int) -> Ints:
    failed = np.zeros(len(history.items), np.bool_)
    for code in FAILING_CODES:
        failed |= (history.outcomes[since:] == code).any(axis=0)
    return np.flatnonzero(failed & history.summed() if failed.any() else failed)


def _results(history: History, columns: Ints, runs: Sequence[range]) -> npt.NDArray[np.uint8]:
    """Runs × items."""
    results = _BITS[history.outcomes.take(columns, axis=1)] * (history.job.take(columns, axis=1) != ABSENT)
    results |= history.flaky.take(columns, axis=1) * np.uint8(_PASSED | _RETRIED)
    return reduce_attempts(np.bitwise_or, results, runs)


def _read_record(results: list[int], whole: list[bool], min_runs: int) -> _Record:
    seen = [run for run, result in enumerate(results) if result]
    spells = [list(spell) for _, spell in groupby(seen, lambda run: results[run] == _FAILED)]
    streaks = [index for index, spell in enumerate(spells) if results[spell[0]] == _FAILED]
    blips = [spells[index] for index in streaks if 0 < index < len(spells) - 1 and len(spells[index]) < min_runs]
    mixed = [run for run in seen if results[run] not in (_PASSED, _FAILED)]
    # One stray failure may be a commit that was reverted; a second, or a pass on the same commit, is flakiness.
    rate = (sum(map(len, blips)) + len(mixed)) / len(seen) if mixed or len(blips) > 1 else 0
    record = _Record([], [run for run in mixed if results[run] & _FAILED], 0, False)
    for index in streaks:
        spell, last = spells[index], index == len(spells) - 1
        if rate and (len(spell) < min_runs or rate ** len(spell) >= STREAK_CHANCE):
            record.flakes += spell
            continue
        end = gone_since(seen, whole, min_runs) if last else spells[index + 1][0]
        record.failing = end is None
        if index:
            record.streaks.append((spells[index - 1][-1], spell[0], end))
    if rate:
        record.flaky_until = _settled(seen, max(record.flakes + mixed), whole, min_runs)
    return record


def _settled(seen: list[int], last_flake: int, whole: list[bool], min_runs: int) -> int | None:
    later = [run for run in seen if run > last_flake]
    return later[0] if len(later) >= SETTLED_RUNS else gone_since(seen, whole, min_runs)


def _classify(result: int, base: _Record, in_base: bool) -> str:
    if result & _PASSED:
        return "flaky"
    if base.failing:
        return "inherited"
    if base.flaky_until is None:
        return "flaky"
    return "new" if in_base else "added"
