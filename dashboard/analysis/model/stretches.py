"""Runs in place of attempts, and the stretches of runs for which a condition holds."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import Any

import numpy as np
import numpy.typing as npt

from dashboard.analysis.model.history import History
from dashboard.analysis.stats.robust import Ints


class Standing(IntEnum):
    UNKNOWN = 0  # the run says nothing, and breaks no streak
    CLEAR = 1
    NEAR = 2  # under the line, but too near it to close a finding
    HOLDS = 3


def group_attempts(history: History, head: int | None = None) -> list[range]:
    """The points of each run. With `head`, the points from there on are the last run."""
    starts: list[int] = history.run_starts().tolist()
    if head is not None:
        starts = [*(start for start in starts if start < head), head]
    return [range(start, end) for start, end in pairwise([*starts, len(history.points)])]


def reduce_attempts(how: np.ufunc, values: npt.NDArray[Any], runs: Sequence[range]) -> npt.NDArray[Any]:
    """One row a run, from one row a point."""
    merged: npt.NDArray[Any] = values[[run.start for run in runs]]
    for row, run in enumerate(runs):
        if len(run) > 1:
            merged[row] = how.reduce(values[run.start : run.stop], axis=0)
    return merged


def whole_runs(history: History, runs: Sequence[range]) -> list[bool]:
    """The runs whose lack of an item says that it is gone: a job that was cut short may not have reached it."""
    return [all(job.ended_well for job in history.points[run[-1]].jobs) for run in runs]


def gone_since(seen: Sequence[int], whole: Sequence[bool], min_runs: int) -> int | None:
    """The run since which an item is removed or skipped. One that runs weekly has not gone after six nights."""
    after = seen[-1] + 1 if seen else 0
    longest_gap = max((later - earlier - 1 for earlier, later in pairwise(seen)), default=0)
    return after if sum(whole[after:]) >= max(min_runs, 2 * longest_gap + 1) else None


def last_end(ends: Sequence[int | None], runs: Sequence[range]) -> int | None:
    """The point at which the last of several things was over, from the run at which each was."""
    return None if None in ends else runs[max(filter(None, ends), default=0)].start


def find_stretches(verdicts: Sequence[int], open_runs: int, close_runs: int) -> Iterator[tuple[int, int | None]]:
    """Each stretch's first run, and the first at which it is over (None while it lasts)."""
    first, streak = None, []
    for run, verdict in enumerate(verdicts):
        if verdict == (Standing.HOLDS if first is None else Standing.CLEAR):
            streak.append(run)
        elif verdict != Standing.UNKNOWN:
            streak = []
        if first is None and len(streak) >= max(open_runs, 1):
            first, streak = streak[0], []
        elif first is not None and len(streak) >= max(close_runs, 1):
            yield first, streak[0]
            first, streak = None, []
    if first is not None:
        yield first, None


def first_clear(verdicts: Sequence[int], close_runs: int) -> int | None:
    """The run at which a condition that held before these runs is over."""
    _, end = next(find_stretches([Standing.HOLDS, *verdicts], 1, close_runs))
    return None if end is None else end - 1


def alike_columns(matrix: npt.NDArray[Any]) -> Iterator[tuple[list[Any], Ints]]:
    """Each distinct column and where it stands, so that a thousand items that broke together are judged once."""
    if not matrix.size:
        return
    order = np.lexsort(matrix)
    ordered = matrix[:, order]
    starts = np.flatnonzero(np.r_[True, (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)])
    yield from zip(ordered[:, starts].T.tolist(), np.split(order, starts[1:]), strict=True)
